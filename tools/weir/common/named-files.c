// SPDX-License-Identifier: MIT
/*
 * Splits NAME=FILE.  Both may hold '=', so NAME is the shortest start that names a port.  To get
 * past a shorter name, an '=' in it may be written "\=".
 */
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/named-files.h"
#include "tools/weir/common/text.h"

void named_files_add(struct named_files *list, const char *option)
{
	const char *equals = strchr(optarg, '='),
		   *usable = *optarg ? strchr(optarg + 1, '=') : NULL;

	/* A name may begin with '=', but neither it nor the file may be empty. */
	if (!usable || !usable[1])
		usage_error("%s takes NAME=FILE.npy, not '%s'", option, optarg);

	list->files = extend(list->files, list->n, sizeof(*list->files));
	list->files[list->n++] = (struct named_file){
		.value = optarg,
		.name = format_text("%.*s", (int)(equals - optarg), optarg),
		.path = equals + 1,
	};
}

bool plan_has_port(struct weir_plan *plan, const char *entry, enum weir_role role, const char *name)
{
	const struct weir_port *port;

	for (size_t i = 0; (port = weir_plan_port(plan, entry, role, i)); i++) {
		if (!strcmp(port->name, name))
			return true;
	}
	return false;
}

static void unescape(char *name)
{
	for (const char *from = name; *from; from++) {
		if (from[0] != '\\' || from[1] != '=')
			*name++ = *from;
	}
	*name = '\0';
}

/* If no start names a port, the first split stays, for the message that says so. */
static void match(struct named_file *file, struct weir_plan *plan, const char *entry,
		  enum weir_role role)
{
	for (const char *at = strchr(file->value, '='); at && at[1]; at = strchr(at + 1, '=')) {
		char *name = format_text("%.*s", (int)(at - file->value), file->value);

		if (!plan_has_port(plan, entry, role, name))
			unescape(name);
		if (plan_has_port(plan, entry, role, name)) {
			free(file->name);
			file->name = name;
			file->path = at + 1;
			return;
		}
		free(name);
	}
}

int named_files_match(struct named_files *list, const char *path, const char *entry,
		      enum weir_role role)
{
	struct weir_plan *plan = NULL;

	for (size_t i = 0; i < list->n; i++) {
		if (!strchr(list->files[i].path, '='))
			continue;
		if (!plan && weir_plan_read(path, &plan) < 0)
			return complain("%s", weir_plan_last_error());
		match(&list->files[i], plan, entry, role);
	}
	weir_plan_unref(plan);
	return 0;
}

void named_files_fini(struct named_files *list)
{
	for (size_t i = 0; i < list->n; i++)
		free(list->files[i].name);
	free(list->files);
}
