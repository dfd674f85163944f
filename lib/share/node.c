// SPDX-License-Identifier: MIT
/* Lists the DRM render nodes, and asks the drivers whose each one is. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include "drivers/list.h"
#include "lib/share/node.h"

/* As many as libdrm itself looks at. */
#define MAX_NODES 256

#define set_text(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

/* Where Debian keeps the Vulkan driver that goes with a kernel driver. */
static const char *package_for(const char *kernel_driver)
{
	static const char mesa[][12] = {
		"amdgpu",  "asahi",   "i915", "msm",	    "nouveau",	  "panfrost",
		"panthor", "powervr", "v3d",  "virtio_gpu", "virtio-pci", "xe",
	};

	for (size_t i = 0; i < ARRAY_SIZE(mesa); i++)
		if (!strcmp(kernel_driver, mesa[i]))
			return "mesa-vulkan-drivers";
	return strstr(kernel_driver, "nvidia") ? "nvidia-vulkan-icd" : NULL;
}

static void describe_bus(const drmDevice *drm, struct weir_node_info *info, struct node_id *id)
{
	switch (drm->bustype) {
	case DRM_BUS_PCI:
		id->on_pci = true;
		id->vendor = drm->deviceinfo.pci->vendor_id;
		id->product = drm->deviceinfo.pci->device_id;
		id->domain = drm->businfo.pci->domain;
		id->bus = drm->businfo.pci->bus;
		id->slot = drm->businfo.pci->dev;
		id->function = drm->businfo.pci->func;
		set_text(info->bus, "pci %04x:%02x:%02x.%u (%04x:%04x)", id->domain, id->bus,
			 id->slot, id->function, id->vendor, id->product);
		break;
	case DRM_BUS_USB:
		set_text(info->bus, "usb %u:%u", drm->businfo.usb->bus, drm->businfo.usb->dev);
		break;
	case DRM_BUS_PLATFORM:
		set_text(info->bus, "platform %.200s", drm->businfo.platform->fullname);
		break;
	case DRM_BUS_HOST1X:
		set_text(info->bus, "host1x %.200s", drm->businfo.host1x->fullname);
		break;
	}
}

/* For a node that cannot be asked: the bus's name for the driver, which is mostly the same. */
static void name_driver_by_sysfs(const struct node_id *id, struct weir_node_info *info)
{
	char link[64], target[PATH_MAX];
	ssize_t length;

	set_text(link, "/sys/dev/char/%u:%u/device/driver", id->major, id->minor);
	length = readlink(link, target, sizeof(target) - 1);
	if (length > 0) {
		target[length] = '\0';
		set_text(info->kernel_driver, "%s", basename(target));
	}
}

/* 0, or the errno that keeps this user from opening the node. */
static int name_driver(const struct node_id *id, struct weir_node_info *info)
{
	int fd = open(info->path, O_RDWR | O_CLOEXEC), r = fd < 0 ? -errno : 0;
	drmVersion *version = fd < 0 ? NULL : drmGetVersion(fd);

	if (version)
		set_text(info->kernel_driver, "%s", version->name);
	else
		name_driver_by_sysfs(id, info);
	drmFreeVersion(version);
	if (fd >= 0)
		close(fd);
	return r;
}

static int explain_no_driver(const struct weir_node_info *info)
{
	const char *package = package_for(info->kernel_driver);

	if (package)
		return fail(-ENOENT,
			    "no Vulkan driver takes %s (%s): install %s, or a newer one that "
			    "supports this GPU",
			    info->path, info->kernel_driver, package);
	return fail(-ENOENT,
		    "no Vulkan driver takes %s, and none is known for its kernel driver, %s",
		    info->path, info->kernel_driver);
}

/* Fills in as much as it can.  A failure says why no device can be opened by this node. */
static int describe(const drmDevice *drm, struct weir_node_info *info)
{
	struct node_id id = {};
	struct stat st;
	int r;

	*info = (struct weir_node_info){ .size = sizeof(*info), .kernel_driver = "unknown" };
	set_text(info->path, "%s", drm->nodes[DRM_NODE_RENDER]);
	describe_bus(drm, info, &id);
	if (stat(info->path, &st) < 0)
		return fail_errno("%s", info->path);
	id.major = major(st.st_rdev);
	id.minor = minor(st.st_rdev);
	node_describe_permissions(&st, info);

	r = name_driver(&id, info);
	if (r < 0)
		return node_explain_refusal(info->path, r);
	r = drivers_find_node(&id, info->device, sizeof(info->device));
	if (r < 0)
		return fail(r, "%s: %s", info->path, error_text());
	return info->device[0] ? 0 : explain_no_driver(info);
}

static bool has_render_node(const drmDevice *drm)
{
	return drm->available_nodes & (1 << DRM_NODE_RENDER);
}

int node_resolve(const char *path, struct weir_node_info *info)
{
	drmDevice *drm;
	struct stat st;
	int r;

	if (stat(path, &st) < 0)
		return fail_errno("%s", path);
	if (!S_ISCHR(st.st_mode) || drmGetDeviceFromDevId(st.st_rdev, 0, &drm) < 0)
		return fail(-ENOENT, "%s is not a DRM device", path);
	if (has_render_node(drm))
		r = describe(drm, info);
	else
		r = fail(-ENOENT, "%s only drives displays: it has no render node", path);
	drmFreeDevice(&drm);
	return r;
}

static int compare_paths(const void *a, const void *b)
{
	const drmDevice *const *x = a, *const *y = b;

	return strverscmp((*x)->nodes[DRM_NODE_RENDER], (*y)->nodes[DRM_NODE_RENDER]);
}

int weir_node_list(int (*fn)(void *user, const struct weir_node_info *info, const char *problem),
		   void *user)
{
	drmDevice *drms[MAX_NODES];
	struct saved_error before;
	int found, n = 0, r = 0;

	if (!fn)
		return fail(-EINVAL, "node_list: the function is NULL");
	error_save(&before);
	found = drmGetDevices2(0, drms, MAX_NODES);
	if (found < 0)
		return found == -ENOENT ? 0 : fail_system(found, "cannot list /dev/dri");
	for (int i = 0; i < found; i++) {
		if (has_render_node(drms[i]))
			drms[n++] = drms[i];
		else
			drmFreeDevice(&drms[i]);
	}
	qsort(drms, n, sizeof(drms[0]), compare_paths);

	for (int i = 0; i < n && !r; i++) {
		struct weir_node_info info;
		char problem[ERROR_MAX] = "";

		if (describe(drms[i], &info) < 0)
			set_text(problem, "%s", error_text());
		r = fn(user, &info, problem[0] ? problem : NULL);
	}
	drmFreeDevices(drms, n);
	return error_restore(&before, r);
}
