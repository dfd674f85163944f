// SPDX-License-Identifier: MIT
/* Checks on a device, and its fallbacks.  Nothing here takes a lock of the scheduler's. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/op/device.h"

static const char *const fallback_effects[N_FALLBACKS] = {
	[WEIR_FALLBACK_SOFTWARE] = "kernels run on the CPU",
	[WEIR_FALLBACK_HOST_CLOCK] = "timers use the host's clock",
	[WEIR_FALLBACK_NO_URING] = "files move through threads, not io_uring",
	[WEIR_FALLBACK_STAGED] = "host copies are staged",
	[WEIR_FALLBACK_BUFFERED] = "uncached files are read through the page cache",
	[WEIR_FALLBACK_WEAK_BOUNDS] = "a kernel that overruns a slice may reach other buffers",
};

static char unknown_reason[] = "the reason was lost for want of memory";

int device_check(const struct weir_device *device, const char *call)
{
	if (!device)
		return fail(-EINVAL, "%s: the device is NULL", call);
	return device_inherited(device) ? refuse_inherited(call) : 0;
}

int device_check_alive(struct weir_device *device, const char *call)
{
	int r = device_check(device, call);

	if (r == 0 && device->status)
		return failure_raise(&device->failure);
	return r;
}

void device_fall_back(struct weir_device *device, enum weir_fallback fallback, const char *reason)
{
	char *none = NULL, *copy;

	if (device->fallbacks[fallback])
		return;
	copy = strdup(reason);
	if (atomic_compare_exchange_strong(&device->fallbacks[fallback], &none,
					   copy ? copy : unknown_reason))
		log_warn("%s: %s: %s", device->info.name, fallback_effects[fallback], reason);
	else
		free(copy);
}

void device_free_fallbacks(struct weir_device *device)
{
	for (size_t i = 0; i < N_FALLBACKS; i++) {
		if (device->fallbacks[i] != unknown_reason)
			free(device->fallbacks[i]);
	}
}
