/* SPDX-License-Identifier: MIT */
/* A hardware queue.  Each submission gets a ticket, the next value of the queue's timeline. */
#ifndef WEIR_VULKAN_QUEUE_H
#define WEIR_VULKAN_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "drivers/vulkan/device/physical.h"

struct vk_device;

struct vk_queue {
	struct vk_device *vk;
	VkQueue handle;
	VkSemaphore timeline;
	struct vk_queue_choice choice;
	bool computes; /* else it can only transfer */

	pthread_mutex_t submit_lock; /* orders tickets; a slow driver may keep it for long */
	_Atomic uint64_t submitted;  /* the last ticket */
	_Atomic uint64_t completed;  /* the last that was seen to have ended */

	pthread_mutex_t export_lock; /* taken before the other */
	VkSemaphore exporter;	     /* of sync_files; made when it is first needed */
	bool exporter_signalled;

	/* For vk_queue_check(), and made by its first call. */
	VkCommandPool empty_pool;
	VkCommandBuffer empty_commands;
};

struct vk_submission {
	VkCommandBuffer commands;
	const struct vk_queue *after; /* NULL, or another queue that must first reach a ticket */
	uint64_t after_ticket;
	VkFence fence; /* to signal besides the ticket, or null */
};

/* For the queue at @index of the physical device's list.  Needs its fini even if it fails. */
int vk_queue_init(struct vk_queue *queue, struct vk_device *vk, uint32_t index);
void vk_queue_fini(struct vk_queue *queue);

/* With submit_lock held.  Sets *@ticket even if it fails. */
int vk_queue_submit(struct vk_queue *queue, const struct vk_submission *submission,
		    uint64_t *ticket);
/* 0, VK_TIMEOUT or an error. */
VkResult vk_queue_wait(struct vk_queue *queue, uint64_t ticket, int64_t timeout_ns);
/* Submits no work, to hear of a loss that a driver reports only then.  One thread at a time. */
int vk_queue_check(struct vk_queue *queue);
/* Creates a pool, and a command buffer that goes with it.  *@pool may be set even if it fails. */
int vk_queue_create_commands(struct vk_queue *queue, VkCommandPool *pool, VkCommandBuffer *out);
/* A sync_file for all that has been submitted, or -1 if that is done. */
int vk_queue_export(struct vk_queue *queue, int *out);

/* Whether all that has been submitted has ended by @deadline. */
bool vk_queues_drain(struct vk_device *vk, int64_t deadline);

#endif
