// SPDX-License-Identifier: MIT
/*
 * The host's CPU time for one replay and its sync.  No launch of the graph has the kernel or the
 * bindings of the one before it.  These workloads also run under tests/rigs/with-shim.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/bench/cpu-time.h"
#include "tests/bench/raw.h"

#define LAUNCHES 1000
#define N_KERNELS 8
#define N_INPUTS 13
#define SLICE_VALUES 64
#define SLICE_SIZE (SLICE_VALUES * sizeof(float))
#define RUNS_PER_TURN 20

enum {
	RECORDING,
	RESUBMITTING,
	REBOUND,
};

static const uint32_t axpy[] = {
#include "tests/bench/axpy.spv.h"
};
static const float a = 0.5F;
static float inputs[N_INPUTS][SLICE_VALUES];

struct with_weir {
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_graph *graph;
	struct weir_buffer *y;
	struct weir_buffer *frames[2]; /* if the first launch reads a slot: they take turns in it */
};

struct with_vulkan {
	struct raw raw;
	struct raw_kernel kernels[N_KERNELS];
	struct raw_buffer x, y;
	VkDescriptorSet sets[N_KERNELS][N_INPUTS];
};

static void make_inputs(void)
{
	for (size_t i = 0; i < N_INPUTS; i++) {
		for (size_t j = 0; j < SLICE_VALUES; j++)
			inputs[i][j] = (float)(i + j % 4);
	}
}

/* Under a shim nothing executes. */
static void check_sums(const float *y, unsigned int runs)
{
	for (size_t j = 0; j < SLICE_VALUES && !getenv("WEIR_SHIM"); j++) {
		float expected = 0;

		for (size_t i = 0; i < LAUNCHES; i++)
			expected += (float)runs * a * inputs[i % N_INPUTS][j];
		if (y[j] != expected)
			die("wrong result: y[%zu] is %g, not %g", j, y[j], expected);
	}
}

static struct weir_buffer *buffer_of_inputs(struct weir_device *device)
{
	struct weir_buffer *buffer = create_buffer(device, sizeof(inputs));

	must(weir_buffer_write(buffer, 0, inputs, sizeof(inputs)));
	return buffer;
}

static void with_weir_open(struct with_weir *side, bool rebound)
{
	static const uint32_t groups[3] = { 1, 1, 1 };
	struct weir_kernel *kernels[N_KERNELS];
	struct weir_buffer *x, *slot = NULL;

	*side = (struct with_weir){ .device = open_device(NULL) };
	must(weir_stream_create(side->device, 0, &side->stream));
	for (size_t i = 0; i < N_KERNELS; i++)
		must(weir_kernel_create(side->device, axpy, sizeof(axpy), NULL, &kernels[i]));
	x = buffer_of_inputs(side->device);
	side->y = create_buffer(side->device, SLICE_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(side->frames) && rebound; i++)
		side->frames[i] = buffer_of_inputs(side->device);

	must(weir_stream_capture_begin(side->stream));
	if (rebound)
		must(weir_stream_capture_slot(side->stream, &slot));
	for (size_t i = 0; i < LAUNCHES; i++) {
		const struct weir_slice slices[] = {
			{ slot && i == 0 ? slot : x, i % N_INPUTS * SLICE_SIZE, SLICE_SIZE },
			{ side->y, 0, SLICE_SIZE },
		};

		must(weir_stream_launch(side->stream, kernels[i % N_KERNELS], groups, slices,
					ARRAY_SIZE(slices), &a, sizeof(a)));
	}
	must(weir_stream_capture_end(side->stream, &side->graph));

	weir_buffer_unref(slot);
	weir_buffer_unref(x);
	for (size_t i = 0; i < N_KERNELS; i++)
		weir_kernel_unref(kernels[i]);
}

static void with_weir_close(struct with_weir *side)
{
	weir_graph_unref(side->graph);
	weir_buffer_unref(side->frames[1]);
	weir_buffer_unref(side->frames[0]);
	weir_buffer_unref(side->y);
	weir_stream_unref(side->stream);
	weir_device_unref(side->device);
}

static double replay(void *state)
{
	const struct with_weir *side = state;
	float y[SLICE_VALUES] = { 0 };
	struct cpu_watch watch;
	double time;

	must(weir_buffer_write(side->y, 0, y, sizeof(y)));
	cpu_watch_start(&watch);
	for (int i = 0; i < RUNS_PER_TURN; i++) {
		const struct weir_slice frame = { side->frames[i % 2], 0, WEIR_WHOLE };
		const struct weir_replay_opts opts = { sizeof(opts), &frame, 1, NULL, 0 };

		must(weir_stream_replay_with(side->stream, side->graph, &opts));
		must(weir_stream_sync(side->stream));
	}
	time = cpu_watch_stop(&watch);
	must(weir_buffer_read(side->y, 0, y, sizeof(y)));
	check_sums(y, RUNS_PER_TURN);
	return time / RUNS_PER_TURN;
}

static void record_launches(struct with_vulkan *side)
{
	for (size_t i = 0; i < LAUNCHES; i++) {
		const struct raw_launch launch = {
			.kernel = &side->kernels[i % N_KERNELS],
			.set = side->sets[i % N_KERNELS][i % N_INPUTS],
			.groups = { 1, 1, 1 },
			.params = &a,
		};

		raw_launch(&side->raw, &launch, i == LAUNCHES - 1);
	}
	raw_end(&side->raw);
}

static void with_vulkan_open(struct with_vulkan *side, bool lasting)
{
	struct raw *raw = &side->raw;

	raw_open(raw);
	side->x = raw_buffer_create(raw, sizeof(inputs), true);
	side->y = raw_buffer_create(raw, SLICE_SIZE, true);
	memcpy(side->x.map, inputs, sizeof(inputs));
	for (size_t k = 0; k < N_KERNELS; k++) {
		side->kernels[k] = raw_kernel_create(raw, axpy, sizeof(axpy), 2, sizeof(a));
		for (size_t i = 0; i < N_INPUTS; i++) {
			const VkDescriptorBufferInfo buffers[] = {
				{ side->x.buffer, i * SLICE_SIZE, SLICE_SIZE },
				{ side->y.buffer, 0, SLICE_SIZE },
			};

			side->sets[k][i] = raw_bind(raw, &side->kernels[k], buffers);
		}
	}
	if (!lasting)
		return;
	raw_begin_lasting(raw);
	record_launches(side);
	raw_run(raw);
}

static void with_vulkan_close(struct with_vulkan *side)
{
	raw_reset(&side->raw);
	for (size_t k = 0; k < N_KERNELS; k++)
		raw_kernel_destroy(&side->raw, &side->kernels[k]);
	raw_buffer_destroy(&side->raw, &side->y);
	raw_buffer_destroy(&side->raw, &side->x);
	raw_close(&side->raw);
}

/* The recording alone, with its descriptor sets made beforehand. */
static double record(void *state)
{
	struct with_vulkan *side = state;
	struct cpu_watch watch;
	double time;

	memset(side->y.map, 0, SLICE_SIZE);
	cpu_watch_start(&watch);
	raw_begin(&side->raw);
	record_launches(side);
	time = cpu_watch_stop(&watch);
	raw_run(&side->raw);
	raw_reset(&side->raw);
	check_sums(side->y.map, 1);
	return time;
}

static double resubmit(void *state)
{
	struct with_vulkan *side = state;
	struct cpu_watch watch;
	double time;

	memset(side->y.map, 0, SLICE_SIZE);
	cpu_watch_start(&watch);
	for (int i = 0; i < RUNS_PER_TURN; i++)
		raw_run_again(&side->raw);
	time = cpu_watch_stop(&watch);
	check_sums(side->y.map, RUNS_PER_TURN);
	return time / RUNS_PER_TURN;
}

static void run_replays(const struct workload *workload)
{
	const bool resubmits = workload->variant == RESUBMITTING;
	struct with_vulkan hand;
	struct with_weir ours;

	make_inputs();
	with_weir_open(&ours, workload->variant == REBOUND);
	with_vulkan_open(&hand, resubmits);
	compare(workload, (struct side){ replay, &ours },
		(struct side){ resubmits ? resubmit : record, &hand });
	with_vulkan_close(&hand);
	with_weir_close(&ours);
}

const struct workload replay_workloads[] = {
	{ "replay", "hand-written recording, in CPU time", 0.25, run_replays,
	  .variant = RECORDING },
	{ "replay-rebound", "hand-written recording, in CPU time", 0.25, run_replays,
	  .variant = REBOUND },
	{ "replay-resubmit", "hand-written resubmission, in CPU time", 1.25, run_replays,
	  .variant = RESUBMITTING },
	{ 0 },
};
