/* SPDX-License-Identifier: MIT */
/* A recorder has the batches of one hardware queue: those in flight, and those ready for reuse. */
#ifndef WEIR_VULKAN_RECORDER_H
#define WEIR_VULKAN_RECORDER_H

#include "drivers/vulkan/kernel/copy.h"
#include "drivers/vulkan/kernel/guard.h"
#include "drivers/vulkan/memory/memory.h"
#include "drivers/vulkan/record/pace.h"
#include "drivers/vulkan/record/recording.h"

struct vk_batch;

struct vk_recorder {
	struct vk_queue *queue;
	struct vk_memory *memory;
	const struct vk_copier *copier;
	const struct vk_guard *guard;
	struct recordings *recordings; /* the device's */
	atomic_uint n_streams;	       /* the caller's */

	pthread_mutex_t lock; /* taken after the queue's submit_lock */
	struct list in_flight, spare;
	uint32_t n_spare;
	struct pacer pacer;
	int64_t idle_since; /* when a batch was last seen to end */
	int64_t known_end;  /* when one really ended, for EVIDENCE_TIME; or 0 */
};

void vk_recorder_init(struct vk_recorder *recorder, struct vk_queue *queue,
		      struct vk_memory *memory, const struct vk_copier *copier,
		      const struct vk_guard *guard, struct recordings *recordings);
/* The queue's work must have ended. */
void vk_recorder_fini(struct vk_recorder *recorder);

/* A batch to reuse, or NULL. */
struct vk_batch *vk_recorder_take_spare(struct vk_recorder *recorder);
int vk_recorder_submit(struct vk_recorder *recorder, struct vk_batch *batch);
/* Takes a retired batch back.  One that a halt left in flight stays there. */
void vk_recorder_recycle(struct vk_recorder *recorder, struct vk_batch *batch);

/* Waits for the oldest batch in flight, and reports those that have ended. */
void vk_recorder_poll(struct vk_recorder *recorder, int64_t timeout_ns);
/* The device is halted: waits for a poll that has not seen that yet to let go of the batches. */
void vk_recorder_halt(struct vk_recorder *recorder);

#endif
