// SPDX-License-Identifier: MIT
/* weir doctor --full: what the machine is, for whoever reads the report.  It names no host. */
#include <string.h>
#include <unistd.h>

#include "tools/weir/doctor/doctor.h"

struct line {
	char text[256];
};

/* The rest of the first line of @path that begins with @prefix, without quotes. */
static bool read_line(const char *path, const char *prefix, struct line *out)
{
	FILE *file = fopen(path, "re");
	bool seen = false;
	struct line line;
	const char *rest;

	if (!file)
		return false;
	while (!seen && fgets(line.text, sizeof(line.text), file))
		seen = !strncmp(line.text, prefix, strlen(prefix));
	fclose(file);
	if (!seen)
		return false;
	rest = line.text + strlen(prefix);
	if (*rest == '"')
		rest++;
	snprintf(out->text, sizeof(out->text), "%.*s", (int)strcspn(rest, "\"\n"), rest);
	return true;
}

static int note_node(void *exam, const struct weir_node_info *info, UNUSED const char *problem)
{
	found(exam, VERDICT_OK, "%s: kernel driver %s, on %s", info->path, info->kernel_driver,
	      info->bus);
	return 0;
}

void check_machine(struct exam *exam)
{
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct line model = { "an unknown model" }, system = { "an unknown distribution" };

	if (!read_line("/sys/firmware/devicetree/base/model", "", &model))
		read_line("/sys/class/dmi/id/product_name", "", &model);
	if (!read_line("/etc/os-release", "PRETTY_NAME=", &system))
		read_line("/usr/lib/os-release", "PRETTY_NAME=", &system);
	found(exam, VERDICT_OK, "%s; %ld CPUs, %s of memory; %s", model.text,
	      sysconf(_SC_NPROCESSORS_ONLN), format_size(memory).text, system.text);
	/* The check of the render nodes tells of any trouble with them. */
	weir_node_list(note_node, exam);
}
