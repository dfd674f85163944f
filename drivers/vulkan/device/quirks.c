// SPDX-License-Identifier: MIT
/* The quirks of each driver, as read in Mesa 25.0 and 26.1 and in Linux 6.12. */
#include "drivers/vulkan/device/quirks.h"

/* PanVK's device id starts with the architecture.  From this one on, the kernel is panthor. */
#define MALI_ARCH_SHIFT 28
#define FIRST_PANTHOR_ARCH 10

struct vk_quirks vk_quirks_of(const struct vk_physical *physical)
{
	const VkPhysicalDeviceProperties *core = &physical->properties.core.properties;
	struct vk_quirks quirks = {
		/* Vulkan lets a wait succeed on a lost device, as those of RADV and NVK do. */
		.evidence = EVIDENCE_MARKER,
		.max_launches = UINT32_MAX,
		/* Most make each row a blit or a dispatch of its own, within one job. */
		.row_ns = 256,
		.row_weight = 1,
		.kernel_rows = 8,
		.kernel_width = 64 * KiB,
	};

	switch (physical->properties.driver.driverID) {
	case VK_DRIVER_ID_MESA_V3DV:
		if (physical->exports_fences)
			quirks.evidence = EVIDENCE_TIME;
		quirks.watchdog_ns = 500 * MSEC;
		/* The watchdog times each launch, but weir sees only the time of their batch. */
		quirks.max_launches = 16;
		/* Each row is a job, which holds half a MiB until its batch is reset. */
		quirks.row_ns = 250 * USEC;
		quirks.row_weight = 256;
		quirks.kernel_rows = 1;
		quirks.kernel_width = MiB;
		/* Its job is recorded with one group, and a 0 only leaves that as it is. */
		quirks.runs_empty_indirect = true;
		/* A prefetch past the end costs a line in the kernel's log, and no data. */
		quirks.import_read_ahead = 64;
		quirks.needs_v3d_export = physical->properties.drm.hasRender;
		break;
	case VK_DRIVER_ID_MESA_PANVK:
		if (core->deviceID >> MALI_ARCH_SHIFT >= FIRST_PANTHOR_ARCH)
			quirks.evidence = EVIDENCE_WAIT;
		break;
	case VK_DRIVER_ID_MESA_TURNIP:
	case VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA:
		quirks.evidence = EVIDENCE_WAIT;
		break;
	default:
		break;
	}
	/* No kernel driver stands behind it that could drop work, and a row is a memcpy(). */
	if (core->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
		quirks.evidence = EVIDENCE_WAIT;
		quirks.kernel_rows = 0;
		quirks.submits_cheaply = true;
	}
	return quirks;
}
