// SPDX-License-Identifier: MIT
/* Opens the device that a subcommand works on. */
#include "tools/weir/common/device.h"

int target_open(struct target *target, const char *name)
{
	return target_open_with(target, name, 0);
}

int target_open_with(struct target *target, const char *name, uint32_t flags)
{
	const struct weir_device_opts opts = { .size = sizeof(opts), .flags = flags };
	int r;

	*target = (struct target){ .info.size = sizeof(target->info) };
	r = weir_device_open_with(name, &opts, &target->device);
	if (r == 0)
		r = weir_device_query(target->device, &target->info);
	if (r == 0)
		r = weir_stream_create(target->device, 0, &target->stream);
	if (r == 0)
		r = weir_stream_set_label(target->stream, "weir");
	return r;
}

void target_close(struct target *target)
{
	weir_stream_unref(target->stream);
	weir_device_unref(target->device);
}

const char *device_type_name(uint32_t type)
{
	static const char *const names[] = {
		[WEIR_DEVICE_TYPE_OTHER] = "other",
		[WEIR_DEVICE_TYPE_INTEGRATED] = "integrated",
		[WEIR_DEVICE_TYPE_DISCRETE] = "discrete",
		[WEIR_DEVICE_TYPE_VIRTUAL] = "virtual",
		[WEIR_DEVICE_TYPE_SOFTWARE] = "software",
		[WEIR_DEVICE_TYPE_HOST] = "host",
	};

	return names[type < ARRAY_SIZE(names) ? type : WEIR_DEVICE_TYPE_OTHER];
}
