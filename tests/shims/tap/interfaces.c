// SPDX-License-Identifier: MIT
/* Each kernel driver's own requests, and what a job is to it, after Linux's include/uapi/drm. */
#include <string.h>

#include "tests/shims/tap/internal.h"

/* One for each submission.  The kernel runs it in stages: bin and render, or compute and clean. */
static unsigned int v3d_jobs(unsigned int nr, const void *argument UNUSED, const char **kind)
{
	switch (nr) {
	case DRIVER_NR(0x00):
		*kind = "SUBMIT_CL";
		return 1;
	case DRIVER_NR(0x06):
		*kind = "SUBMIT_TFU";
		return 1;
	case DRIVER_NR(0x07):
		*kind = "SUBMIT_CSD";
		return 1;
	case DRIVER_NR(0x0b):
		*kind = "SUBMIT_CPU";
		return 1;
	default:
		return 0;
	}
}

/* One for each queue's part of a group's submission, even one that only waits or signals. */
static unsigned int panthor_jobs(unsigned int nr, const void *argument, const char **kind)
{
	const struct {
		uint32_t group, pad, stride, count;
	} *submit = argument;

	*kind = "GROUP_SUBMIT";
	return nr == DRIVER_NR(0x09) ? submit->count : 0;
}

/* The shim's clock has no frequency, so PanVK would offer no timestamps.  This is an RK3588's. */
static int panthor_answer(unsigned int nr, void *argument)
{
	enum {
		QUERY_TIMESTAMP_INFO = 2
	};
	const struct {
		uint32_t type, size;
		uint64_t pointer;
	} *query = argument;
	const struct {
		uint64_t frequency, now, offset;
	} clock = { .frequency = 24000000 };

	if (nr != DRIVER_NR(0x00) || query->type != QUERY_TIMESTAMP_INFO || !query->pointer)
		return PASS_ON;
	memcpy(user_pointer(query->pointer), &clock, min_u64(query->size, sizeof(clock)));
	return 0;
}

/* One for each submission, however many command buffers it has. */
static unsigned int msm_jobs(unsigned int nr, const void *argument UNUSED, const char **kind)
{
	*kind = "GEM_SUBMIT";
	return nr == DRIVER_NR(0x06);
}

/* One for each kind of engine that a submission's indirect buffers name. */
static unsigned int amdgpu_jobs(unsigned int nr, const void *argument, const char **kind)
{
	enum {
		CHUNK_ID_IB = 1
	};
	const struct {
		uint32_t context, list, n_chunks, flags;
		uint64_t chunks;
	} *submit = argument;
	const uint64_t *chunks;
	uint32_t engines = 0;

	if (nr != DRIVER_NR(0x04))
		return 0;
	chunks = user_pointer(submit->chunks);
	for (uint32_t i = 0; i < submit->n_chunks; i++) {
		const struct {
			uint32_t id, length;
			uint64_t data;
		} *chunk = user_pointer(chunks[i]);
		const struct {
			uint32_t pad, flags;
			uint64_t address;
			uint32_t size, engine;
		} *indirect = user_pointer(chunk->data);

		if (chunk->id == CHUNK_ID_IB)
			engines |= 1U << indirect->engine;
	}
	*kind = "CS";
	return __builtin_popcount(engines);
}

/* One for each submission, however many push buffers it has. */
static unsigned int nouveau_jobs(unsigned int nr, const void *argument UNUSED, const char **kind)
{
	*kind = "EXEC";
	return nr == DRIVER_NR(0x12);
}

static const struct interface interfaces[] = {
	{
		.shim = "v3d",
		.create = { DRIVER_NR(0x02), .size_at = 0, .size_width = 4, .handle_at = 8 },
		.jobs = v3d_jobs,
	},
	/* For a Mali of version 10 or later, this shim is the panthor driver. */
	{
		.shim = "panfrost",
		.create = { DRIVER_NR(0x05), .size_at = 0, .size_width = 8, .handle_at = 16 },
		.jobs = panthor_jobs,
		.answer = panthor_answer,
	},
	{
		.shim = "freedreno",
		.create = { DRIVER_NR(0x02), .size_at = 0, .size_width = 8, .handle_at = 12 },
		.jobs = msm_jobs,
	},
	{
		.shim = "amdgpu",
		.create = { DRIVER_NR(0x00), .size_at = 0, .size_width = 8, .handle_at = 0 },
		.jobs = amdgpu_jobs,
	},
	{
		.shim = "nouveau",
		.create = { DRIVER_NR(0x40), .size_at = 8, .size_width = 8, .handle_at = 0 },
		.jobs = nouveau_jobs,
	},
};

const struct interface *interface_find(const char *shim)
{
	for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++)
		if (!strcmp(interfaces[i].shim, shim))
			return &interfaces[i];
	return NULL;
}
