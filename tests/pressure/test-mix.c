// SPDX-License-Identifier: MIT
/* A seeded crowd of every kind of long work, past which short urgent work has to get. */
#include "tests/pressure/pressure.h"

#define N_STREAMS 28
#define N_MIXES 2
/* So many of one operation that they would take minutes. */
#define REPEATS 2000
#define WORK_SIZE (4 * MiB)

/* The crowd's results are never looked at, so its streams share these with no order. */
static struct {
	struct weir_buffer *big, *small[2], *far;
	struct weir_graph *graph;
	char *memory;
	struct probe *blocked[N_STREAMS];
	int n_blocked;
	atomic_bool over;
} crowd;

static void load(struct weir_stream *on)
{
	assert_ok(weir_stream_load(on, crowd.big, 0, slow_file(), 0, HUGE_SIZE));
}

static void store(struct weir_stream *on)
{
	assert_ok(weir_stream_store(on, crowd.big, 0, slow_file(), 0, HUGE_SIZE));
}

static void write_big(struct weir_stream *on)
{
	assert_ok(weir_stream_write(on, crowd.big, 0, crowd.memory, HUGE_SIZE));
}

static void read_big(struct weir_stream *on)
{
	assert_ok(weir_stream_read(on, crowd.big, 0, crowd.memory, HUGE_SIZE));
}

static void copy_from_peer(struct weir_stream *on)
{
	assert_ok(weir_stream_copy(on, crowd.big, 0, crowd.far, 0, HUGE_SIZE));
}

static void copy(struct weir_stream *on)
{
	assert_ok(weir_stream_copy(on, crowd.big, 0, crowd.big, HUGE_SIZE / 2, HUGE_SIZE / 2));
}

static void copy_rows(struct weir_stream *on)
{
	assert_ok(weir_stream_copy_2d(on, crowd.big, 0, 8192, crowd.big, HUGE_SIZE / 2, 8192, 8000,
				      4096));
}

static void fill(struct weir_stream *on)
{
	assert_ok(weir_stream_fill(on, crowd.big, 0, 7, HUGE_SIZE));
}

static void launch(struct weir_stream *on)
{
	for (int i = 0; i < 8; i++)
		transform(on, crowd.small[0], crowd.small[1]);
}

static void replay(struct weir_stream *on)
{
	assert_ok(weir_stream_replay(on, crowd.graph));
}

static void (*const long_work[])(struct weir_stream *on) = {
	load, store, write_big, read_big, copy_from_peer, copy, copy_rows, fill, launch, replay,
};

enum {
	CALLBACK = ARRAY_SIZE(long_work),
	HELD,
	N_KINDS
};

static void start_long_work(struct weir_stream *on, unsigned int kind)
{
	if (kind == CALLBACK) {
		crowd.blocked[crowd.n_blocked++] = block(on);
	} else if (kind == HELD) {
		hold(on);
	} else {
		for (int i = 0; i < REPEATS; i++)
			long_work[kind](on);
	}
}

/* What is slow outside any stream.  An abort ends it. */
static int create_and_release(void *unused UNUSED)
{
	struct weir_kernel *kernel;
	struct weir_buffer *buffer;

	while (!crowd.over) {
		if (weir_kernel_create(device, affine_spirv, affine_spirv_size, NULL, &kernel) == 0)
			weir_kernel_unref(kernel);
		if (weir_buffer_create(device, HUGE_SIZE, 0, &buffer) == 0)
			weir_buffer_unref(buffer);
	}
	return 0;
}

static void prepare_crowd(void)
{
	crowd.big = new_buffer(HUGE_SIZE);
	crowd.small[0] = new_buffer(WORK_SIZE);
	crowd.small[1] = new_buffer(WORK_SIZE);
	crowd.far = new_buffer_on(new_device("cpu"), HUGE_SIZE, 0);
	crowd.memory = filled_bytes(0, HUGE_SIZE);
	assert_ok(weir_stream_capture_begin(stream));
	launch(stream);
	crowd.graph = end_capture(stream);
}

START_TEST(urgent_work_passes_every_kind_of_long_work)
{
	struct test_random random = { test_seed() + _i };
	struct weir_stream *urgent = new_stream_on(device, WEIR_STREAM_URGENT), *streams[N_STREAMS];
	const unsigned int favourite = test_random_below(&random, ARRAY_SIZE(long_work));
	struct task *creator;

	prepare_crowd();
	assert_small_work_ends(urgent);
	/* Every kind once, and then many of one kind among random others. */
	for (unsigned int i = 0; i < N_STREAMS; i++) {
		unsigned int kind = i % 2 ? favourite : test_random_below(&random, N_KINDS);

		streams[i] = new_stream();
		start_long_work(streams[i], i < N_KINDS ? i : kind);
	}
	creator = start_task(create_and_release, NULL);

	for (int round = 0; round < 2; round++)
		assert_small_work_ends(urgent);
	for (int i = 0; i < N_STREAMS; i++)
		ck_assert_uint_gt(query(streams[i]).pending, 0);

	crowd.over = true;
	weir_device_abort(device);
	finish_task(creator);
	for (int i = 0; i < crowd.n_blocked; i++)
		unblock(crowd.blocked[i]);
}
END_TEST

void add_mix_tests(Suite *suite)
{
	/* Its races are on purpose, so the sanitizer for threads is to leave it out. */
	TCase *tcase = device_case(suite, "mix", "misuse");

	tcase_add_loop_test(tcase, urgent_work_passes_every_kind_of_long_work, 0, N_MIXES);
}
