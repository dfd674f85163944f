// SPDX-License-Identifier: MIT
/* The workloads that upload and download large buffers. */
#include <string.h>

#include "tests/bench/raw.h"

enum {
	UP,
	DOWN
};

/* Through mapped memory, and on to @device if it is @staged. */
struct bulk_by_hand {
	struct raw raw;
	struct raw_buffer mapped, device;
	struct bulk *bulk;
	bool staged;
};

void bulk_open(struct bulk *bulk, const char *device_name)
{
	struct weir_device *device = open_device(device_name);

	*bulk = (struct bulk){ .size = bench_quick ? 4 * MiB : 64 * MiB };
	bulk->buffer = create_buffer(device, bulk->size);
	bulk->host = huge_alloc(bulk->size);
	weir_device_unref(device);
}

void bulk_close(struct bulk *bulk)
{
	huge_free(bulk->host, bulk->size);
	weir_buffer_unref(bulk->buffer);
}

typedef void copy_fn(void *state, struct bulk *bulk);

/* Both sides make the same journey and leave the same caches; only one leg of it is timed. */
static double there_and_back(void *state, struct bulk *bulk, copy_fn *up, copy_fn *down, int timed)
{
	double times[2];
	int64_t start;

	pattern_fill(bulk->host, 0, bulk->size, ++bulk->seed);
	start = now_ns();
	up(state, bulk);
	times[UP] = since(start);

	memset(bulk->host, 0, bulk->size);
	start = now_ns();
	down(state, bulk);
	times[DOWN] = since(start);
	pattern_check(bulk->host, 0, bulk->size, bulk->seed);
	return times[timed];
}

static void write_buffer(void *state UNUSED, struct bulk *bulk)
{
	must(weir_buffer_write(bulk->buffer, 0, bulk->host, bulk->size));
}

static void read_buffer(void *state UNUSED, struct bulk *bulk)
{
	must(weir_buffer_read(bulk->buffer, 0, bulk->host, bulk->size));
}

double bulk_upload(void *state)
{
	return there_and_back(NULL, state, write_buffer, read_buffer, UP);
}

static double bulk_download(void *state)
{
	return there_and_back(NULL, state, write_buffer, read_buffer, DOWN);
}

static void copy_on_device(struct bulk_by_hand *hand, VkBuffer dst, VkBuffer src)
{
	if (!hand->staged)
		return;
	raw_begin(&hand->raw);
	raw_copy(&hand->raw, dst, src, hand->bulk->size);
	raw_end(&hand->raw);
	raw_run(&hand->raw);
	raw_reset(&hand->raw);
}

static void write_by_hand(void *state, struct bulk *bulk)
{
	struct bulk_by_hand *hand = state;

	memcpy(hand->mapped.map, bulk->host, bulk->size);
	copy_on_device(hand, hand->device.buffer, hand->mapped.buffer);
	/* Only the two copies on the device bring these back. */
	for (size_t at = 0; hand->staged && at < bulk->size; at += MiB)
		((char *)hand->mapped.map)[at] ^= 1;
}

static void read_by_hand(void *state, struct bulk *bulk)
{
	struct bulk_by_hand *hand = state;

	copy_on_device(hand, hand->mapped.buffer, hand->device.buffer);
	memcpy(bulk->host, hand->mapped.map, bulk->size);
}

static double upload_by_hand(void *state)
{
	struct bulk_by_hand *hand = state;

	return there_and_back(hand, hand->bulk, write_by_hand, read_by_hand, UP);
}

static double download_by_hand(void *state)
{
	struct bulk_by_hand *hand = state;

	return there_and_back(hand, hand->bulk, write_by_hand, read_by_hand, DOWN);
}

static void run_copy(const struct workload *workload)
{
	struct bulk bulk;
	struct bulk_by_hand hand = { .bulk = &bulk, .staged = workload->debug };
	bool up = workload->variant == UP;

	bulk_open(&bulk, NULL);
	raw_open(&hand.raw);
	hand.mapped = raw_buffer_create(&hand.raw, bulk.size, true);
	if (hand.staged)
		hand.device = raw_buffer_create(&hand.raw, bulk.size, false);

	compare(workload, (struct side){ up ? bulk_upload : bulk_download, &bulk },
		(struct side){ up ? upload_by_hand : download_by_hand, &hand });

	raw_buffer_destroy(&hand.raw, &hand.device);
	raw_buffer_destroy(&hand.raw, &hand.mapped);
	raw_close(&hand.raw);
	bulk_close(&bulk);
}

const struct workload copy_workloads[] = {
	{ "upload", "memcpy of 64 MiB", 1.1, run_copy, .variant = UP },
	{ "download", "memcpy of 64 MiB", 1.1, run_copy, .variant = DOWN },
	{ "upload-staged", "memcpy, then vkCmdCopyBuffer", 0.85, run_copy, UP, .debug = "staged" },
	{ "download-staged", "vkCmdCopyBuffer, then memcpy", 0.85, run_copy, DOWN,
	  .debug = "staged" },
	{ 0 },
};
