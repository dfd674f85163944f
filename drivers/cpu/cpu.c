// SPDX-License-Identifier: MIT
/* Buffers in host memory.  With no batches, the library carries out every operation itself. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "drivers/cpu/share.h"
#include "lib/base/pages.h"
#include "lib/io/file.h"
#include "lib/op/dma-buf.h"
#include "lib/op/driver.h"

/* A file may be read directly into a buffer of this size, which the heap is not safe for. */
#define OWN_PAGES_FROM IO_DIRECT_MIN
#define ALIGNMENT 64

struct cpu_device {
	_Atomic uint64_t allocations;
};

static void describe(struct weir_device_info *info)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct utsname system;

	*info = (struct weir_device_info){
		.size = sizeof(*info),
		.name = "cpu",
		.driver = "weir " PACKAGE_VERSION,
		.type = WEIR_DEVICE_TYPE_HOST,
		.n_queues = 1,
		.features = WEIR_FEATURE_UNIFIED_MEMORY | WEIR_FEATURE_WRAP | cpu_share_features(),
		.memory_size = memory,
		.max_buffer_size = min_u64(memory, SIZE_MAX / 2),
		.storage_alignment = 1,
		.uniform_alignment = 1,
	};
	snprintf(info->model, sizeof(info->model), "host memory (%s)",
		 uname(&system) ? "unknown processor" : system.machine);
}

static bool cpu_claims(const char *name)
{
	return !strcmp(name, "cpu");
}

static int cpu_list(device_list_fn *fn, void *user)
{
	struct weir_device_info info;

	describe(&info);
	return fn(user, &info, NULL);
}

static int cpu_open(struct weir_device *device, const char *name UNUSED,
		    const struct weir_device_opts *opts UNUSED)
{
	device->priv = calloc(1, sizeof(struct cpu_device));
	if (!device->priv)
		return fail_memory();
	describe(&device->info);
	device->n_queues = 1;
	return 0;
}

static void cpu_close(struct weir_device *device)
{
	free(device->priv);
}

static int cpu_memory(struct weir_device *device, struct weir_memory_info *info)
{
	struct cpu_device *cpu = device->priv;

	info->reserved = device->buffer_bytes;
	info->allocations = cpu->allocations;
	/* Linux does not count a buffer's pages until they are touched. */
	info->available = min_u64(pages_available(),
				  remainder_of(device->info.memory_size, info->reserved));
	info->flags = WEIR_MEMORY_ESTIMATED;
	return 0;
}

static int allocate(struct weir_buffer *buffer)
{
	if (buffer->size >= OWN_PAGES_FROM)
		buffer->host = pages_alloc(buffer->size);
	else
		buffer->host = aligned_alloc(ALIGNMENT,
					     align_up(max_u64(buffer->size, 1), ALIGNMENT));
	if (!buffer->host)
		return fail(-ENOMEM, "create buffer: out of host memory (%" PRIu64 " bytes)",
			    buffer->size);
	return 0;
}

static int cpu_buffer_create(struct weir_buffer *buffer)
{
	struct cpu_device *cpu = buffer->object.device->priv;
	int r;

	buffer->host_reads = buffer->host_writes = true;
	if (buffer->flags & BUFFER_WRAPPED)
		return 0;
	r = buffer_is_shared(buffer) ? cpu_share_map(buffer) : allocate(buffer);
	if (r < 0)
		return r;
	cpu->allocations++;
	return 0;
}

static void cpu_buffer_destroy(struct weir_buffer *buffer)
{
	if (buffer->flags & BUFFER_WRAPPED)
		return;
	if (buffer_is_shared(buffer))
		cpu_share_unmap(buffer);
	else if (buffer->size >= OWN_PAGES_FROM)
		pages_free(buffer->host, buffer->size);
	else
		free(buffer->host);
}

const struct driver cpu_driver = {
	.claims = cpu_claims,
	.list = cpu_list,
	.open = cpu_open,
	.close = cpu_close,
	.memory = cpu_memory,
	.buffer_create = cpu_buffer_create,
	.buffer_destroy = cpu_buffer_destroy,
	.access_begin = dma_buf_access_begin,
	.access_end = dma_buf_access_end,
};
