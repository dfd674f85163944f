/* SPDX-License-Identifier: MIT */
/*
 * The board's queues and timeline semaphores.  An engine thread feeds the real
 * queue one submission at a time, and of those that their semaphores allow it
 * takes the newest: the order that a missing wait likes least.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

#define MAX_POINTS 32
#define MAX_COMMAND_BUFFERS 8
#define MAX_OVERTAKES 64

struct semaphore {
	struct record record;
	uint64_t value;
	const struct queue *signaller; /* the last to be asked to */
};

struct points {
	uint32_t count;
	VkSemaphore semaphores[MAX_POINTS];
	uint64_t values[MAX_POINTS];
};

struct submission {
	struct list link;
	struct queue *queue;
	uint64_t serial;
	int64_t submitted_at, due;
	VkFence fence;
	bool dropped;
	struct points waits, signals;
	uint32_t n_commands;
	VkCommandBuffer commands[MAX_COMMAND_BUFFERS];
};

static struct semaphore *semaphore_of(struct device *device, VkSemaphore handle)
{
	return record_find(device, (uint64_t)handle);
}

static uint32_t count_reached(struct device *device, uint32_t count, const VkSemaphore *semaphores,
			      const uint64_t *values)
{
	uint32_t reached = 0;

	for (uint32_t i = 0; i < count; i++)
		reached += semaphore_of(device, semaphores[i])->value >= values[i];
	return reached;
}

bool await_change(int64_t deadline)
{
	struct timespec until = { deadline / SEC, deadline % SEC };

	if (deadline == INT64_MAX)
		return !pthread_cond_wait(&board.changed, &board.lock);
	return pthread_cond_clockwait(&board.changed, &board.lock, CLOCK_MONOTONIC, &until) !=
	       ETIMEDOUT;
}

static void discard_pending(struct device *device)
{
	struct submission *submission;

	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++) {
		list_for_each(submission, &device->queues[i].pending, link)
			free(submission);
		list_init(&device->queues[i].pending);
	}
}

/* The caller may now free everything, so the real device must have stopped first. */
static void lose(struct device *device)
{
	device->losing = true;
	while (device->running)
		await_change(INT64_MAX);
	device->lost = true;
	discard_pending(device);
	pthread_cond_broadcast(&board.changed);
}

/* The submission to run next, or else NULL and in *@wake when to look again. */
static struct submission *choose(struct device *device, int64_t *wake)
{
	struct submission *newest = NULL;
	uint64_t oldest = UINT64_MAX;

	*wake = INT64_MAX;
	if (board.settings.paused || device->losing)
		return NULL;

	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++) {
		struct submission *head = list_first(&device->queues[i].pending, struct submission,
						     link);

		if (!head || count_reached(device, head->waits.count, head->waits.semaphores,
					   head->waits.values) < head->waits.count)
			continue;
		if (!newest || head->serial > newest->serial)
			newest = head;
		if (head->serial < oldest) {
			oldest = head->serial;
			*wake = head->due;
		}
		/* No real scheduler starves a queue for good. */
		if (device->serial - head->serial > MAX_OVERTAKES)
			return head;
	}
	if (!newest || *wake > now_ns())
		return NULL;
	board.counters.overtakes += newest->serial != oldest;
	return newest;
}

static void run_for_real(struct device *device, const struct submission *submission)
{
	const VkSubmitInfo info = {
		.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
		.commandBufferCount = submission->n_commands,
		.pCommandBuffers = submission->commands,
	};

	pthread_mutex_unlock(&board.lock);
	if (device->next.QueueSubmit(device->real_queue, 1, &info, device->fence) ||
	    device->next.WaitForFences(device->handle, 1, &device->fence, true, UINT64_MAX) ||
	    device->next.ResetFences(device->handle, 1, &device->fence))
		violation("the real device has failed");
	pthread_mutex_lock(&board.lock);
}

enum on_hang hang_style(const struct profile *profile)
{
	if (profile->on_hang == HANG_SHOWS_IN_TIME &&
	    (!board.has_sync_files || board.settings.no_sync_files))
		return HANG_LOSES_DEVICE;
	return profile->on_hang;
}

/* Runs the commands, and returns the time that they are to take.  Counts those that hang. */
static uint64_t run_commands(struct device *device, const struct submission *submission,
			     uint32_t *n_hangs)
{
	uint64_t groups = 0;

	run_for_real(device, submission);
	for (uint32_t i = 0; i < submission->n_commands; i++) {
		const struct command_buffer *commands =
			record_find(device, (uintptr_t)submission->commands[i]);

		commands_ran(device, submission->commands[i], groups);
		groups += commands->groups;
		*n_hangs += commands->n_hangs;
		if (submission->queue->flags == VK_QUEUE_TRANSFER_BIT)
			board.counters.transfer_bytes += commands->copied_bytes;
	}
	return groups * board.settings.group_us * USEC;
}

/* The fence's time leaves out the real device's, so that load cannot make work look hung. */
static void take_time(struct device *device, const struct submission *submission, uint64_t ns)
{
	const int64_t end = deadline_after((int64_t)ns);

	while (ns && await_change(end))
		;
	device->last_end = (int64_t)(max_u64(device->last_end, submission->submitted_at) + ns);
}

/* False if the watchdog has lost the device. */
static bool run(struct device *device, const struct submission *submission)
{
	const enum on_hang style = hang_style(device->profile);
	const uint64_t watchdog = device->profile->watchdog_ms * MSEC;
	uint32_t n_hangs = 0;
	uint64_t ns = 0;
	bool too_long;

	if (!submission->dropped)
		ns = run_commands(device, submission, &n_hangs);
	else if (style == HANG_SHOWS_IN_TIME)
		n_hangs = 1;
	/* V3D's watchdog times each job by itself. */
	too_long = watchdog && ns > watchdog && style != HANG_SHOWS_IN_TIME;
	if (too_long)
		ns = watchdog;
	take_time(device, submission, ns + n_hangs * watchdog + board.settings.submit_us * USEC);

	if (style == HANG_SHOWS_IN_WAIT)
		device->faulted |= too_long || submission->dropped;
	if (style == HANG_SHOWS_IN_SUBMIT)
		device->faulted |= too_long || n_hangs;
	return !too_long || style != HANG_LOSES_DEVICE;
}

/* The driver asks the kernel, in the call that does so where hangs have this @style. */
static void check_status(struct device *device, enum on_hang style)
{
	if (device->faulted && device->profile->on_hang == style)
		lose(device);
}

static void *engine(void *arg)
{
	struct device *device = arg;
	LOCKED_SCOPE();

	while (!device->closing) {
		int64_t wake;
		struct submission *submission = choose(device, &wake);
		bool survived;

		if (!submission) {
			await_change(wake);
			continue;
		}

		device->running = true;
		survived = run(device, submission);
		device->running = false;
		if (!survived) {
			board.counters.faults++;
			lose(device);
			continue;
		}

		for (uint32_t i = 0; i < submission->signals.count; i++)
			semaphore_of(device, submission->signals.semaphores[i])->value =
				submission->signals.values[i];
		if (submission->fence)
			fence_signal(device, submission->fence, device->last_end);
		list_remove(&submission->link);
		free(submission);
		pthread_cond_broadcast(&board.changed);
	}
	return NULL;
}

void engine_start(struct device *device)
{
	const VkFenceCreateInfo fence = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	sigset_t all, before;

	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++) {
		device->queues[i] = (struct queue){ .key = device->key, .device = device };
		list_init(&device->queues[i].pending);
	}
	device->next.GetDeviceQueue(device->handle, 0, 0, &device->real_queue);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (device->next.CreateFence(device->handle, &fence, NULL, &device->fence) ||
	    pthread_create(&device->engine, NULL, engine, device))
		violation("the engine does not start");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool device_busy(const struct device *device)
{
	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++)
		if (!list_empty(&device->queues[i].pending))
			return true;
	return false;
}

void engine_stop(struct device *device)
{
	{
		LOCKED_SCOPE();
		if (device_busy(device))
			violation("vkDestroyDevice: work is pending");
		device->closing = true;
		pthread_cond_broadcast(&board.changed);
	}
	pthread_join(device->engine, NULL);
	device->next.DestroyFence(device->handle, device->fence, NULL);
}

static void get_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *out)
{
	struct device *device = device_of(handle);

	for (uint32_t i = 0; i < family; i++)
		index += device->profile->families[i].queueCount;
	device->queues[index].flags = device->profile->families[family].queueFlags;
	*out = (VkQueue)&device->queues[index];
}

static void copy_points(struct points *points, uint32_t count, const VkSemaphore *semaphores,
			const uint64_t *values)
{
	points->count = count;
	for (uint32_t i = 0; i < count; i++) {
		points->semaphores[i] = semaphores[i];
		points->values[i] = values[i];
	}
}

static void enqueue(struct queue *queue, const VkSubmitInfo *info, VkFence fence)
{
	static const VkTimelineSemaphoreSubmitInfo no_values;
	const VkTimelineSemaphoreSubmitInfo *timeline =
		find_struct(info, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
	struct device *device = queue->device;
	bool alone = profile_n_families(device->profile) == 1 &&
		     device->profile->families[0].queueCount == 1;
	struct submission *submission;

	if (!info->waitSemaphoreCount && !info->signalSemaphoreCount)
		timeline = &no_values;
	if (!timeline || info->waitSemaphoreCount > MAX_POINTS ||
	    info->signalSemaphoreCount > MAX_POINTS ||
	    info->commandBufferCount > MAX_COMMAND_BUFFERS)
		violation("vkQueueSubmit: a submission of this shape is not simulated");

	submission = must_grow(NULL, 1, sizeof(*submission));
	*submission = (struct submission){
		.queue = queue,
		.serial = ++device->serial,
		.due = alone ? 0 : deadline_after((int64_t)board.settings.hold_us * USEC),
		.submitted_at = now_ns(),
		.fence = fence,
		.dropped = info->signalSemaphoreCount && fault_due(&board.settings.drop_submit),
		.n_commands = info->commandBufferCount,
	};
	for (uint32_t i = 0; i < info->commandBufferCount; i++)
		submission->commands[i] = info->pCommandBuffers[i];
	copy_points(&submission->waits, info->waitSemaphoreCount, info->pWaitSemaphores,
		    timeline->pWaitSemaphoreValues);
	copy_points(&submission->signals, info->signalSemaphoreCount, info->pSignalSemaphores,
		    timeline->pSignalSemaphoreValues);

	for (uint32_t i = 0; i < info->waitSemaphoreCount; i++)
		if (semaphore_of(device, info->pWaitSemaphores[i])->signaller != queue)
			board.counters.queue_waits++;
	for (uint32_t i = 0; i < info->signalSemaphoreCount; i++)
		semaphore_of(device, info->pSignalSemaphores[i])->signaller = queue;
	board.counters.submissions[queue - device->queues]++;
	list_append(&queue->pending, &submission->link);
}

static VkResult submit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
	struct queue *queue = (struct queue *)handle;

	if (fence && count != 1)
		violation("vkQueueSubmit: a fence is simulated only with one submission");
	if (call_fails("vkQueueSubmit"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	if (fault_due(&board.settings.lose_at_submit))
		lose(queue->device);
	check_status(queue->device, HANG_SHOWS_IN_SUBMIT);
	if (queue->device->lost)
		return VK_ERROR_DEVICE_LOST;
	for (uint32_t i = 0; i < count; i++)
		enqueue(queue, &infos[i], fence);
	pthread_cond_broadcast(&board.changed);
	return VK_SUCCESS;
}

static VkResult create_semaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
				 const VkAllocationCallbacks *allocator, VkSemaphore *out)
{
	const VkSemaphoreTypeCreateInfo *type =
		find_struct(info, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
	struct device *device = device_of(handle);
	struct semaphore *semaphore;
	VkResult result;

	if (!type || type->semaphoreType != VK_SEMAPHORE_TYPE_TIMELINE)
		violation("vkCreateSemaphore: binary semaphores are not simulated");
	if (call_fails("vkCreateSemaphore"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	result = object_created(device, device->next.CreateSemaphore(handle, info, allocator, out));
	if (result)
		return result;

	LOCKED_SCOPE();
	semaphore = record_add(device, (uint64_t)*out, sizeof(*semaphore));
	semaphore->value = type->initialValue;
	return VK_SUCCESS;
}

static VkResult signal_semaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
	struct device *device = device_of(handle);

	if (call_fails("vkSignalSemaphore"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	semaphore_of(device, info->semaphore)->value = info->value;
	pthread_cond_broadcast(&board.changed);
	return VK_SUCCESS;
}

static VkResult get_value(VkDevice handle, VkSemaphore semaphore, uint64_t *out)
{
	struct device *device = device_of(handle);

	if (call_fails("vkGetSemaphoreCounterValue"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	while (board.settings.slow_counter && device_busy(device))
		await_change(INT64_MAX);
	*out = semaphore_of(device, semaphore)->value;
	return device->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static VkResult wait_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
	uint32_t needed = info->flags & VK_SEMAPHORE_WAIT_ANY_BIT ? 1 : info->semaphoreCount;
	int64_t deadline = deadline_after((int64_t)min_u64(timeout, INT64_MAX));
	struct device *device = device_of(handle);

	if (call_fails("vkWaitSemaphores"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	if (fault_due(&board.settings.lose_at_wait))
		lose(device);
	do {
		check_status(device, HANG_SHOWS_IN_WAIT);
		if (device->lost)
			return VK_ERROR_DEVICE_LOST;
		if (count_reached(device, info->semaphoreCount, info->pSemaphores, info->pValues) >=
		    needed)
			return VK_SUCCESS;
	} while (await_change(deadline));
	return VK_TIMEOUT;
}

/* With no @queue, waits for them all. */
static VkResult wait_idle(const char *call, struct device *device, const struct queue *queue)
{
	if (call_fails(call))
		return VK_ERROR_OUT_OF_HOST_MEMORY;

	LOCKED_SCOPE();
	while (queue ? !list_empty(&queue->pending) : device_busy(device))
		await_change(INT64_MAX);
	return device->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static VkResult wait_queue(VkQueue handle)
{
	return wait_idle("vkQueueWaitIdle", device_of(handle), (struct queue *)handle);
}

static VkResult wait_device(VkDevice handle)
{
	return wait_idle("vkDeviceWaitIdle", device_of(handle), NULL);
}

const struct hook queue_hooks[] = {
	HOOK_AS(CreateSemaphore, create_semaphore),
	HOOK_AS(DeviceWaitIdle, wait_device),
	HOOK_AS(GetDeviceQueue, get_queue),
	HOOK_AS(GetSemaphoreCounterValue, get_value),
	HOOK_AS(QueueSubmit, submit),
	HOOK_AS(QueueWaitIdle, wait_queue),
	HOOK_AS(SignalSemaphore, signal_semaphore),
	HOOK_AS(WaitSemaphores, wait_semaphores),
	{},
};
