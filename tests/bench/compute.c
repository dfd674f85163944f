// SPDX-License-Identifier: MIT
/* The chain and the trip, through weir and through hand-written Vulkan. */
#include <string.h>

#include "tests/bench/bare.h"
#include "tests/bench/compute.h"

#define GROUP_SIZE 64
#define N_VALUES (TRIP_SIZE / sizeof(float))

static const uint32_t axpy[] = {
#include "tests/bench/axpy.spv.h"
};

/* Small numbers, whose sums stay exact through millions of launches. */
static const float a = 0.5F;
static float input[N_VALUES], output[N_VALUES];

static void make_input(void)
{
	for (size_t i = 0; i < N_VALUES; i++)
		input[i] = (float)(i % 4 + 1);
}

/* Clears @y, so that it cannot pass again without new work. */
static void take_output(float *y, unsigned int launches)
{
	for (size_t i = 0; i < N_VALUES; i++) {
		float expected = i < GROUP_SIZE ? (float)launches * a * input[i] : 0;

		if (y[i] != expected)
			die("wrong result: y[%zu] is %g, not %g", i, y[i], expected);
	}
	memset(y, 0, TRIP_SIZE);
}

static void create_stream_and_buffers(struct compute *compute, uint32_t flags)
{
	must(weir_stream_create(compute->device, flags, &compute->stream));
	compute->x = create_buffer(compute->device, TRIP_SIZE);
	compute->y = create_buffer(compute->device, TRIP_SIZE);
	must(weir_stream_write(compute->stream, compute->x, 0, input, TRIP_SIZE));
	must(weir_stream_fill(compute->stream, compute->y, 0, 0, TRIP_SIZE));
	must(weir_stream_sync(compute->stream));
}

void compute_open(struct compute *compute, const char *device_name)
{
	make_input();
	compute->device = open_device(device_name);
	must(weir_kernel_create(compute->device, axpy, sizeof(axpy), NULL, &compute->kernel));
	create_stream_and_buffers(compute, 0);
}

void compute_open_beside(struct compute *compute, const struct compute *other, uint32_t flags)
{
	compute->device = weir_device_ref(other->device);
	compute->kernel = weir_kernel_ref(other->kernel);
	create_stream_and_buffers(compute, flags);
}

void compute_close(struct compute *compute)
{
	weir_buffer_unref(compute->y);
	weir_buffer_unref(compute->x);
	weir_stream_unref(compute->stream);
	weir_kernel_unref(compute->kernel);
	weir_device_unref(compute->device);
}

void compute_queue(const struct compute *compute, unsigned int launches)
{
	static const uint32_t groups[3] = { 1, 1, 1 };
	const struct weir_slice slices[] = {
		{ compute->x, 0, WEIR_WHOLE },
		{ compute->y, 0, WEIR_WHOLE },
	};

	for (unsigned int i = 0; i < launches; i++)
		must(weir_stream_launch(compute->stream, compute->kernel, groups, slices,
					ARRAY_SIZE(slices), &a, sizeof(a)));
}

void compute_trip(const struct compute *compute)
{
	must(weir_stream_write(compute->stream, compute->x, 0, input, TRIP_SIZE));
	compute_queue(compute, 1);
	must(weir_stream_read(compute->stream, compute->y, 0, output, TRIP_SIZE));
	must(weir_stream_sync(compute->stream));
}

void compute_check(const struct compute *compute, unsigned int launches)
{
	must(weir_stream_read(compute->stream, compute->y, 0, output, TRIP_SIZE));
	must(weir_stream_fill(compute->stream, compute->y, 0, 0, TRIP_SIZE));
	must(weir_stream_sync(compute->stream));
	take_output(output, launches);
}

double compute_chain(void *state)
{
	const struct compute *compute = state;
	int64_t start = now_ns();
	double time;

	compute_queue(compute, CHAIN_LENGTH);
	must(weir_stream_sync(compute->stream));
	time = since(start);
	compute_check(compute, CHAIN_LENGTH);
	return time;
}

double compute_trips(void *state)
{
	const struct compute *compute = state;
	int64_t start;
	double time;

	/* Only the trips' own uploads make the result right. */
	must(weir_stream_fill(compute->stream, compute->x, 0, 0, TRIP_SIZE));
	must(weir_stream_sync(compute->stream));

	start = now_ns();
	for (int i = 0; i < TRIPS_PER_TURN; i++)
		compute_trip(compute);
	time = since(start);
	take_output(output, TRIPS_PER_TURN);
	compute_check(compute, TRIPS_PER_TURN);
	return time / TRIPS_PER_TURN;
}

void by_hand_open(struct by_hand *hand)
{
	VkDescriptorBufferInfo buffers[2];

	make_input();
	raw_open(&hand->raw);
	hand->x = raw_buffer_create(&hand->raw, TRIP_SIZE, true);
	hand->y = raw_buffer_create(&hand->raw, TRIP_SIZE, true);
	hand->kernel = raw_kernel_create(&hand->raw, axpy, sizeof(axpy), ARRAY_SIZE(buffers),
					 sizeof(a));
	buffers[0] = (VkDescriptorBufferInfo){ hand->x.buffer, 0, VK_WHOLE_SIZE };
	buffers[1] = (VkDescriptorBufferInfo){ hand->y.buffer, 0, VK_WHOLE_SIZE };
	hand->launch = (struct raw_launch){
		.kernel = &hand->kernel,
		.set = raw_bind(&hand->raw, &hand->kernel, buffers),
		.groups = { 1, 1, 1 },
		.params = &a,
	};
	memcpy(hand->x.map, input, TRIP_SIZE);
	memset(hand->y.map, 0, TRIP_SIZE);
}

void by_hand_close(struct by_hand *hand)
{
	raw_kernel_destroy(&hand->raw, &hand->kernel);
	raw_buffer_destroy(&hand->raw, &hand->y);
	raw_buffer_destroy(&hand->raw, &hand->x);
	raw_close(&hand->raw);
}

static void record(struct by_hand *hand, unsigned int launches)
{
	raw_begin(&hand->raw);
	for (unsigned int i = 1; i <= launches; i++)
		raw_launch(&hand->raw, &hand->launch, i == launches);
	raw_end(&hand->raw);
}

static double run_chain(struct by_hand *hand, bool recording_only)
{
	int64_t start = now_ns();
	double recorded, finished;

	record(hand, CHAIN_LENGTH);
	recorded = since(start);
	raw_run(&hand->raw);
	finished = since(start);
	/* Not timed, since weir may leave some of this to its next batch. */
	raw_reset(&hand->raw);
	take_output(hand->y.map, CHAIN_LENGTH);
	return recording_only ? recorded : finished;
}

double by_hand_recording(void *state)
{
	return run_chain(state, true);
}

double by_hand_chain(void *state)
{
	return run_chain(state, false);
}

double by_hand_trips(void *state)
{
	struct by_hand *hand = state;
	int64_t start;
	double time;

	memset(hand->x.map, 0, TRIP_SIZE);
	start = now_ns();
	for (int i = 0; i < TRIPS_PER_TURN; i++) {
		memcpy(hand->x.map, input, TRIP_SIZE);
		record(hand, 1);
		raw_run(&hand->raw);
		raw_reset(&hand->raw);
		memcpy(output, hand->y.map, TRIP_SIZE);
	}
	time = since(start);
	take_output(output, TRIPS_PER_TURN);
	memset(hand->y.map, 0, TRIP_SIZE);
	return time / TRIPS_PER_TURN;
}

void by_hand_serve(int fd)
{
	struct by_hand hand;

	by_hand_open(&hand);
	memset(hand.x.map, 0, TRIP_SIZE);
	for (unsigned int i = 1; receive_all(fd, hand.x.map, TRIP_SIZE); i++) {
		record(&hand, 1);
		raw_run(&hand.raw);
		send_all(fd, hand.y.map, TRIP_SIZE);
		raw_reset(&hand.raw);
		if (i % TRIPS_PER_TURN == 0)
			memset(hand.y.map, 0, TRIP_SIZE);
	}
	by_hand_close(&hand);
}

double by_hand_served_trips(void *state)
{
	const int *fd = state;
	int64_t start = now_ns();
	double time;

	for (int i = 0; i < TRIPS_PER_TURN; i++) {
		send_all(*fd, (const char *)input, TRIP_SIZE);
		if (!receive_all(*fd, (char *)output, TRIP_SIZE))
			die("the hand-written server has gone");
	}
	time = since(start);
	take_output(output, TRIPS_PER_TURN);
	return time / TRIPS_PER_TURN;
}
