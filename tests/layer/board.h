/* SPDX-License-Identifier: MIT */
/*
 * A Vulkan layer for tests, which makes the device under it behave as a board's GPU.
 *
 * $WEIR_BOARD is "PROFILE[,SETTING=NUMBER]..."; profiles.c and settings.c list
 * both.  A test that links with the layer can also steer and watch it from here.
 * Where a real driver would misbehave in silence, the layer says why and aborts.
 */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

#define BOARD_MAX_QUEUES 26
#define BOARD_MAX_NAME 64

struct board_counters {
	uint64_t calls;				/* that can fail */
	uint64_t faults;			/* that a setting has caused */
	uint64_t submissions[BOARD_MAX_QUEUES]; /* the families' queues, numbered in a row */
	uint64_t queue_waits;			/* of one submission for another queue's */
	uint64_t overtakes;			/* submissions run ahead of an older one */
	uint64_t transfer_bytes;		/* copied on queues that can do nothing else */
	uint64_t stalls;			/* calls that the setting "stalled" has caught */
	uint64_t barriers;
	uint64_t transfer_barriers;  /* of those, the ones that hold back the transfer stage */
	uint64_t mixed_barriers;     /* and the ones that wait for it and for kernels alike */
	uint64_t acquires, releases; /* of a buffer, from and to the foreign queue family */
	uint64_t dispatches;
	uint64_t transfers;		  /* fills and regions of copies: each is a job on V3DV */
	uint64_t recordings, pool_resets; /* of command buffers */
	uint64_t allocations, pipelines;
	uint64_t flushed_bytes, invalidated_bytes;
	uint64_t timestamps, clock_wraps;
	uint64_t cache_bytes;  /* that pipeline caches began with */
	uint64_t inspected;    /* pipelines that were asked to keep their statistics */
	uint64_t open_regions; /* of VK_EXT_debug_utils */
	char pipeline_name[BOARD_MAX_NAME], region_name[BOARD_MAX_NAME]; /* the last given */
	uint64_t objects; /* that exist now, instances and devices included */
	const char *failed_call;
};

/* The profiles' names; NULL after the last. */
const char *board_profile(unsigned int index);
/* As $WEIR_BOARD, for instances yet to be created.  Forgets all earlier settings. */
void board_select(const char *description);
/* Changes one setting, with effect at once. */
void board_set(const char *setting, uint64_t value);
/*
 * The kernel here makes no sync_files.  A program that answers SYNC_IOC_FILE_INFO
 * with board_signal_time() calls the first, and profiles may then export fences.
 */
void board_enable_sync_files(void);
/* False if @fd is not the layer's. */
bool board_signal_time(int fd, int64_t *ns);
/* Totals for the process. */
struct board_counters board_count(void);

#endif
