// SPDX-License-Identifier: MIT
/* Opens the device under test, and asks what it has. */
#include <stdlib.h>
#include <string.h>

#include "tests/support.h"

struct weir_device *test_device_open(void)
{
	struct weir_device *device;

	assert_ok(weir_device_open(NULL, &device));
	return device;
}

struct weir_device_info test_device_info(struct weir_device *device)
{
	struct weir_device_info info = { .size = sizeof(info) };

	assert_ok(weir_device_query(device, &info));
	return info;
}

bool test_device_has(struct weir_device *device, enum weir_feature feature)
{
	return test_device_info(device).features & feature;
}

bool test_debug_has(const char *word)
{
	const char *list = getenv("WEIR_DEBUG");

	while (list && *list) {
		size_t length = strcspn(list, ",");

		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
		list += length + (list[length] == ',');
	}
	return false;
}
