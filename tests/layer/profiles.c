/* SPDX-License-Identifier: MIT */
/*
 * The boards, after Mesa's source and public vulkaninfo dumps.  "make check-shims" compares pi,
 * mali, adreno and amd with their real drivers.
 */
#include <string.h>

#include "tests/layer/layer.h"

#define GiB (1024 * MiB)

#define TRANSFER VK_QUEUE_TRANSFER_BIT
#define COMPUTE (VK_QUEUE_COMPUTE_BIT | TRANSFER)
#define GENERAL (VK_QUEUE_GRAPHICS_BIT | COMPUTE)
#define SPARSE VK_QUEUE_SPARSE_BINDING_BIT
#define FAMILY(flags, count, timestamp_bits)  \
	{                                     \
		flags, count, timestamp_bits, \
		{                             \
			1, 1, 1               \
		}                             \
	}

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define UNCACHED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define INCOHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define CACHED (UNCACHED | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define LAZY VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT
#define LOCAL_HEAP VK_MEMORY_HEAP_DEVICE_LOCAL_BIT

#define PUSH VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME
#define HOST_IMPORT VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME
#define HIDE(...)                 \
	(const char *const[])     \
	{                         \
		__VA_ARGS__, NULL \
	}

static const struct profile profiles[] = {
	{
		.name = "pi",
		.driver_id = VK_DRIVER_ID_MESA_V3DV,
		.on_hang = HANG_SHOWS_IN_TIME,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.hidden = HIDE(PUSH, HOST_IMPORT),
		.families = { FAMILY(GENERAL, 1, 64) },
		.types = { { LOCAL | UNCACHED, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 1,
		.storage_alignment = 32,
		.uniform_alignment = 32,
		.atom = 256,
		.storage_range = GiB,
		.storage_buffers = 8,
		.invocations = 256,
		.shared_size = 16 * KiB,
		.watchdog_ms = 500,
	},
	{
		.name = "mali",
		.driver_id = VK_DRIVER_ID_MESA_PANVK,
		.device_id = 0xa8670000,
		.on_hang = HANG_SHOWS_IN_WAIT,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.hidden = HIDE(HOST_IMPORT),
		.families = { FAMILY(GENERAL, 2, 64), FAMILY(SPARSE, 1, 0) },
		.types = { { LOCAL, 0 }, { LOCAL | INCOHERENT, 0 }, { LOCAL | UNCACHED, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 41.666668F,
		.storage_alignment = 16,
		.uniform_alignment = 16,
		.atom = 64,
		.invocations = 1024,
		.shared_size = 32 * KiB,
	},
	{
		.name = "old-mali",
		.driver_id = VK_DRIVER_ID_ARM_PROPRIETARY,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.vulkan_1_1 = true,
		.hidden = HIDE(PUSH, HOST_IMPORT),
		.families = { FAMILY(GENERAL, 2, 0) },
		.types = { { LOCAL | UNCACHED, 0 }, { LOCAL | INCOHERENT, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.storage_alignment = 16,
		.uniform_alignment = 16,
		.atom = 64,
		.invocations = 512,
		.shared_size = 32 * KiB,
	},
	{
		.name = "adreno",
		.driver_id = VK_DRIVER_ID_MESA_TURNIP,
		.on_hang = HANG_SHOWS_IN_WAIT,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.hidden = HIDE(HOST_IMPORT),
		.families = { FAMILY(GENERAL | SPARSE, 1, 48), FAMILY(SPARSE, 1, 48) },
		.types = { { LOCAL | UNCACHED, 0 },
			   { LOCAL | CACHED, 0 },
			   { LOCAL | INCOHERENT, 0 },
			   { LOCAL | LAZY, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 52.083332F,
		.storage_alignment = 4,
		.uniform_alignment = 64,
		.atom = 64,
		.storage_range = 128 * MiB,
		.shared_size = 32 * KiB,
	},
	{
		.name = "jetson",
		.driver_id = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.families = { FAMILY(GENERAL, 16, 64), FAMILY(TRANSFER, 2, 64),
			      FAMILY(COMPUTE, 8, 64) },
		.types = { { LOCAL, 0 }, { CACHED, 0 }, { LOCAL | UNCACHED, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 1,
		.storage_alignment = 16,
		.uniform_alignment = 64,
		.atom = 64,
		.invocations = 1024,
		.shared_size = 48 * KiB,
	},
	{
		.name = "intel",
		.driver_id = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
		.on_hang = HANG_SHOWS_IN_WAIT,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.families = { FAMILY(GENERAL, 1, 36) },
		.types = { { LOCAL | CACHED, 0 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 52.083332F,
		.storage_alignment = 4,
		.uniform_alignment = 64,
		.atom = 64,
		.invocations = 1024,
		.shared_size = 48 * KiB,
		.watchdog_ms = 20000,
	},
	{
		.name = "amd",
		.driver_id = VK_DRIVER_ID_MESA_RADV,
		.on_hang = HANG_SHOWS_IN_SUBMIT,
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.families = { FAMILY(GENERAL | SPARSE, 1, 64), FAMILY(COMPUTE | SPARSE, 4, 64),
			      FAMILY(SPARSE, 1, 0) },
		.types = { { LOCAL, 1 }, { UNCACHED, 0 }, { LOCAL | UNCACHED, 1 }, { CACHED, 0 } },
		.heaps = { { GiB, 0 }, { 2 * GiB, LOCAL_HEAP } },
		.timestamp_period = 10,
		.storage_alignment = 4,
		.uniform_alignment = 4,
		.atom = 64,
		.invocations = 1024,
		.shared_size = 64 * KiB,
		.watchdog_ms = 2000,
	},
	{
		/* Only a small window of the card's memory can be mapped. */
		.name = "discrete",
		.driver_id = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
		.type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
		.families = { FAMILY(GENERAL, 1, 64), FAMILY(COMPUTE, 2, 64),
			      FAMILY(TRANSFER, 1, 0) },
		.types = { { LOCAL, 0 },
			   { UNCACHED, 1 },
			   { INCOHERENT, 1 },
			   { LOCAL | UNCACHED, 2 } },
		.heaps = { { 2 * GiB, LOCAL_HEAP }, { GiB, 0 }, { 256 * MiB, LOCAL_HEAP } },
		.timestamp_period = 1,
		.storage_alignment = 64,
		.uniform_alignment = 256,
		.atom = 128,
	},
	{
		/* The least that Vulkan 1.1 allows, and timeline semaphores. */
		.name = "minimal",
		.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
		.vulkan_1_1 = true,
		.bare = true,
		.families = { FAMILY(COMPUTE, 1, 36) },
		.types = { { LOCAL, 0 }, { UNCACHED, 1 } },
		.heaps = { { GiB, LOCAL_HEAP }, { GiB, 0 } },
		.timestamp_period = 1,
		.storage_alignment = 256,
		.uniform_alignment = 256,
		.atom = 256,
		.storage_range = 128 * MiB,
		.storage_buffers = 4,
		.invocations = 128,
		.shared_size = 16 * KiB,
	},
};

const char *board_profile(unsigned int index)
{
	return index < ARRAY_SIZE(profiles) ? profiles[index].name : NULL;
}

const struct profile *profile_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
		if (!strcmp(profiles[i].name, name))
			return &profiles[i];
	violation("no profile is called '%s'", name);
}

uint32_t profile_n_families(const struct profile *profile)
{
	uint32_t n = 0;

	while (n < MAX_FAMILIES && profile->families[n].queueCount)
		n++;
	return n;
}

uint32_t profile_n_types(const struct profile *profile)
{
	uint32_t n = 0;

	while (n < MAX_TYPES && profile->types[n].propertyFlags)
		n++;
	return n;
}

/* Under the lock. */
uint64_t profile_heap_size(const struct profile *profile, uint32_t heap)
{
	return min_u64(profile->heaps[heap].size, board.settings.heap_size ?: UINT64_MAX);
}

static bool listed(const char *const *names, const char *name)
{
	for (; names && *names; names++)
		if (!strcmp(*names, name))
			return true;
	return false;
}

bool profile_hides(const struct profile *profile, const char *extension)
{
	/* These would reach around the layer's queues, semaphores, clock and heaps. */
	static const char *const unsimulated[] = {
		VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME,
		VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME,
		VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
		VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME,
		"VK_KHR_calibrated_timestamps",
		"VK_KHR_map_memory2",
		NULL,
	};
	LOCKED_SCOPE();

	if (!strcmp(extension, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME))
		return board.settings.no_timelines;
	return profile->bare || listed(profile->hidden, extension) ||
	       listed(unsimulated, extension);
}
