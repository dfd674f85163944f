// SPDX-License-Identifier: MIT
/* The table of drivers, and questions that are put to each in turn. */
#include "drivers/list.h"

extern const struct driver vulkan_driver, cpu_driver, remote_driver;

static const struct driver *const drivers[] = {
	&vulkan_driver,
	&cpu_driver,
#ifdef ENABLE_REMOTE
	&remote_driver,
#endif
};

#ifdef ENABLE_REMOTE
#define NAMES "vulkan:N, cpu, unix:PATH, tcp://HOST:PORT and ssh://HOST"
#else
#define NAMES "vulkan:N and cpu, since this libweir was built without remote devices"
#endif

int drivers_find(const char *name, const struct driver **out)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		*out = drivers[i];
		if (drivers[i]->claims(name))
			return 0;
	}
	return fail(-ENOENT, "no device '%s': names are " NAMES, name);
}

int drivers_find_node(const struct node_id *node, char *name, size_t size)
{
	int r = 0;

	*name = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(drivers) && r == 0 && !*name; i++) {
		if (drivers[i]->find_node)
			r = drivers[i]->find_node(node, name, size);
	}
	return r;
}

int drivers_list_devices(device_list_fn *fn, void *user)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(drivers) && r == 0; i++) {
		if (drivers[i]->list)
			r = drivers[i]->list(fn, user);
	}
	return r;
}
