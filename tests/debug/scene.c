// SPDX-License-Identifier: MIT
/* Small programs whose logs and traces the scripts beside this one read. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weir.h>

#include "lib/base/util.h"

#define SIZE (256 * KiB)

static const uint32_t affine[] = {
#include "tests/conformance/kernels/affine.spv.h"
};

static struct weir_device *device;
static struct weir_stream *first, *second;
static struct weir_buffer *input, *output;
static const char *label;
static char memory[SIZE];

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", weir_last_error());
}

/* Prints the line that a report is to point at. */
#define marked(call) (check(call), printf("%d\n", __LINE__))

static void race(void)
{
	marked(weir_stream_fill(first, input, 0, 1, SIZE));
	marked(weir_buffer_read(input, 0, memory, SIZE));
}

static void race_and_exit(void)
{
	race();
	exit(0);
}

static void change(void)
{
	marked(weir_stream_write(first, input, 0, memory, SIZE));
	memory[0]++;
	marked(weir_stream_sync(first));
}

static void leak(void)
{
	static struct weir_buffer *buffer;
	static struct weir_fence *fence;
	static struct weir_timer *timer;

	marked(weir_buffer_create(device, 1, 0, &buffer));
	marked(weir_fence_create(&fence));
	marked(weir_timer_create(device, WEIR_CLOCK_HOST, &timer));
	check(weir_buffer_set_label(weir_buffer_ref(buffer), label));
}

static int do_nothing(UNUSED void *user, int status)
{
	return status;
}

static void launch(struct weir_stream *stream)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = label };
	const struct weir_slice slices[] = { { input, 0, SIZE }, { output, 0, SIZE } };
	const uint32_t groups[3] = { 4, 1, 1 }, params[] = { SIZE / 4, 3, 1 };
	struct weir_kernel *kernel;
	int r = weir_kernel_create(device, affine, sizeof(affine), &opts, &kernel);

	if (r == -EOPNOTSUPP)
		return;
	check(r);
	for (int i = 0; i < 3; i++)
		check(weir_stream_launch(stream, kernel, groups, slices, 2, params,
					 sizeof(params)));
	weir_kernel_unref(kernel);
}

/* Every kind of span, and the label on every kind of object. */
static void pipeline(void)
{
	struct weir_fence *gate, *loaded;
	int fd = memfd_create("scene", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, SIZE))
		err(1, "memfd");
	check(weir_stream_set_label(first, label));
	check(weir_buffer_set_label(input, label));
	check(weir_fence_create(&gate));
	check(weir_fence_set_label(gate, "gate"));

	check(weir_stream_wait(first, gate));
	check(weir_stream_write(first, input, 0, memory, 1000));
	check(weir_stream_load(first, input, 0, fd, 0, SIZE));
	check(weir_stream_record(first, &loaded));
	check(weir_fence_set_label(loaded, label));
	check(weir_stream_wait(second, loaded));
	launch(second);
	check(weir_stream_copy(second, output, 0, input, 0, SIZE));
	check(weir_stream_read(second, output, 0, memory, 1000));
	check(weir_stream_call(second, do_nothing, NULL));
	check(weir_fence_signal(gate, 0));
	check(weir_stream_sync(second));

	weir_fence_unref(loaded);
	weir_fence_unref(gate);
	close(fd);
}

static void launch_indirect(void)
{
	const struct weir_slice slices[] = { { output, 0, WEIR_WHOLE }, { output, 0, WEIR_WHOLE } };
	const uint32_t counts[3] = { 1, 1, 1 }, params[3] = { 1, 1, 1 };
	struct weir_kernel *kernel;

	check(weir_kernel_create(device, affine, sizeof(affine), NULL, &kernel));
	check(weir_buffer_set_label(input, label));
	check(weir_stream_write(first, input, 0, counts, sizeof(counts)));
	check(weir_stream_launch_indirect(first, kernel, input, 0, slices, 2, params,
					  sizeof(params)));
	check(weir_stream_sync(first));
	weir_kernel_unref(kernel);
}

/* Ten deep, round a kernel's creation and a wait, and with one end too many. */
static void nest(void)
{
	for (int i = 0; i < 10; i++)
		weir_trace_begin(i ? NULL : label);
	launch(first);
	check(weir_stream_sync(first));
	for (int i = 0; i < 11; i++)
		weir_trace_end();
}

static void endless(void)
{
	for (int i = 0; i < 100000; i++) {
		check(weir_stream_fill(first, input, 0, 1, 4));
		check(weir_stream_sync(first));
		if (i == 100)
			puts("running");
	}
}

/* These two are for a device that never finishes. */

static void launch_and_sync(void)
{
	launch(first);
	check(weir_stream_sync(first));
}

static void read_back(void)
{
	check(weir_buffer_read(input, 0, memory, SIZE));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "race", race },	  { "race-and-exit", race_and_exit },
		{ "change", change },	  { "leak", leak },
		{ "pipeline", pipeline }, { "indirect", launch_indirect },
		{ "endless", endless },	  { "launch", launch_and_sync },
		{ "read", read_back },	  { "nest", nest },
	};
	size_t i = 0;

	while (argc > 1 && i < ARRAY_SIZE(scenes) && strcmp(argv[1], scenes[i].name) != 0)
		i++;
	if (argc < 2 || i == ARRAY_SIZE(scenes))
		errx(2, "usage: scene NAME [LABEL]");
	label = argv[2] ?: "label";
	setlinebuf(stdout);

	check(weir_device_open(NULL, &device));
	check(weir_stream_create(device, 0, &first));
	check(weir_stream_set_label(first, "first"));
	check(weir_stream_create(device, 0, &second));
	check(weir_stream_set_label(second, "second"));
	check(weir_buffer_create(device, SIZE, 0, &input));
	check(weir_buffer_create(device, SIZE, 0, &output));
	scenes[i].play();
	weir_buffer_unref(output);
	weir_buffer_unref(input);
	weir_stream_unref(second);
	weir_stream_unref(first);
	weir_device_unref(device);
	return 0;
}
