// SPDX-License-Identifier: MIT
/* weir doctor: the way to the GPU, through the loader, a driver and a render node. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/io/node.h"
#include "tools/weir/common/device.h"
#include "tools/weir/doctor/doctor.h"

#define LOADER "libvulkan.so.1"
#define VULKAN_MAJOR(version) ((version) >> 22 & 0x7f)
#define VULKAN_MINOR(version) ((version) >> 12 & 0x3ff)
#define VULKAN_PATCH(version) ((version)&0xfff)

/* Someone who works on a remote device needs no Vulkan here. */
static enum verdict without_vulkan(const struct exam *exam)
{
	return exam->needs_vulkan ? VERDICT_FAILURE : VERDICT_WARNING;
}

void check_loader(struct exam *exam)
{
	void *loader = dlopen(LOADER, RTLD_NOW | RTLD_LOCAL);
	int (*enumerate_version)(uint32_t * version);
	uint32_t version = 0;

	if (!loader) {
		found(exam, without_vulkan(exam), "%s", dlerror());
		advise(exam, "install the Vulkan loader (Debian: libvulkan1)");
		return;
	}
	enumerate_version = dlsym(loader, "vkEnumerateInstanceVersion");
	if (!enumerate_version || enumerate_version(&version)) {
		found(exam, without_vulkan(exam), LOADER " does not offer Vulkan 1.1");
		advise(exam, "install a newer Vulkan loader (Debian: libvulkan1)");
		return;
	}
	found(exam, VERDICT_OK, LOADER ", Vulkan %u.%u.%u", VULKAN_MAJOR(version),
	      VULKAN_MINOR(version), VULKAN_PATCH(version));
}

struct survey {
	struct exam *exam;
	size_t n_usable;
};

static int note_device(void *user, const struct weir_device_info *info, const char *problem)
{
	struct survey *survey = user;
	struct exam *exam = survey->exam;

	if (strncmp(info->name, "vulkan", strlen("vulkan")))
		return 0;
	if (!problem) {
		survey->n_usable++;
		exam->has_gpu |= info->type != WEIR_DEVICE_TYPE_SOFTWARE;
		found(exam, VERDICT_OK, "%s: %s; %s", info->name, info->model, info->driver);
	} else if (*info->model) {
		found(exam, VERDICT_WARNING, "%s: %s: %s", info->name, info->model, problem);
		advise(exam, "a newer driver may add what it lacks");
	} else {
		found(exam, VERDICT_WARNING, "%s", problem);
		if (getenv("VK_DRIVER_FILES") || getenv("VK_ICD_FILENAMES"))
			advise(exam, "correct or unset VK_DRIVER_FILES and VK_ICD_FILENAMES");
		else
			advise(exam,
			       "install the GPU's Vulkan driver (Debian: mesa-vulkan-drivers)");
	}
	return 0;
}

void check_drivers(struct exam *exam)
{
	struct survey survey = { .exam = exam };

	if (weir_device_list(note_device, &survey) < 0) {
		found(exam, VERDICT_WARNING, "%s", weir_last_error());
		advise(exam, "run with VK_LOADER_DEBUG=all to see what the loader tried");
	}
	/* A device that cannot be used is a failure only if no other can. */
	for (size_t i = 0; !survey.n_usable && i < exam->n_findings; i++)
		exam->findings[i].verdict = without_vulkan(exam);
}

void check_render_nodes(struct exam *exam)
{
	char advice[NODE_ADVICE_MAX];
	glob_t nodes;

	if (glob("/dev/dri/renderD*", 0, NULL, &nodes)) {
		/* Some vendors' drivers reach the GPU by other nodes. */
		found(exam, exam->has_gpu ? VERDICT_OK : VERDICT_WARNING, "none in /dev/dri");
		if (!exam->has_gpu)
			advise(exam, "if there is a GPU, load its kernel driver; in a container, "
				     "pass /dev/dri in");
		return;
	}
	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		const char *path = nodes.gl_pathv[i];
		int fd = open(path, O_RDWR | O_CLOEXEC), error = errno;

		if (fd >= 0) {
			found(exam, VERDICT_OK, "%s opens", path);
			close(fd);
			continue;
		}
		found(exam, exam->has_gpu ? VERDICT_WARNING : without_vulkan(exam), "%s: %s", path,
		      strerror(error));
		if (node_advise(path, -error, advice))
			advise(exam, "%s", advice);
		else
			advise(exam, "look in dmesg for what its kernel driver says");
	}
	globfree(&nodes);
}
