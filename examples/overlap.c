// SPDX-License-Identifier: MIT
/*
 * Frames go up on one stream while a kernel works on earlier ones on another.  The program waits
 * only in epoll_wait(), where a real one would also have its camera and its sockets.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <weir.h>

#define WIDTH 1024
#define HEIGHT 768
#define FRAMES 12
#define SLOTS 3 /* frames in flight */

static const uint32_t row_sums[] = {
#include "row-sums.spv.h"
};

struct slot {
	uint32_t frame;
	/* weir borrows these two until the fence has ended. */
	uint32_t pixels[HEIGHT][WIDTH];
	uint32_t sums[HEIGHT];
	struct weir_buffer *input, *output;
	struct weir_fence *done;
	int done_fd;
};

static struct slot slots[SLOTS];
static struct weir_stream *upload, *compute;
static struct weir_kernel *kernel;
static int epoll_fd;

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", weir_last_error());
}

/* Queues all of a frame's work, and waits for none of it. */
static void start_frame(struct slot *slot, uint32_t frame)
{
	const uint32_t groups[3] = { HEIGHT / 64, 1, 1 }, width = WIDTH;
	const struct weir_slice slices[] = {
		{ slot->input, 0, WEIR_WHOLE },
		{ slot->output, 0, WEIR_WHOLE },
	};
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = slot };
	struct weir_fence *uploaded;

	slot->frame = frame;
	for (uint32_t y = 0; y < HEIGHT; y++) {
		for (uint32_t x = 0; x < WIDTH; x++)
			slot->pixels[y][x] = frame * HEIGHT + y + x;
	}

	check(weir_stream_write(upload, slot->input, 0, slot->pixels, sizeof(slot->pixels)));
	check(weir_stream_record(upload, &uploaded));
	check(weir_fence_set_label(uploaded, "uploaded"));

	check(weir_stream_wait(compute, uploaded));
	check(weir_stream_launch(compute, kernel, groups, slices, 2, &width, sizeof(width)));
	check(weir_stream_read(compute, slot->output, 0, slot->sums, sizeof(slot->sums)));
	check(weir_stream_record(compute, &slot->done));
	weir_fence_unref(uploaded);

	check(weir_fence_fd(slot->done, &slot->done_fd));
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, slot->done_fd, &event))
		err(1, "epoll_ctl");
}

static void finish_frame(struct slot *slot)
{
	/* The descriptor says that the fence has ended.  The fence says whether that was well. */
	check(weir_fence_wait(slot->done, 0));
	weir_fence_unref(slot->done);
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, slot->done_fd, NULL);
	close(slot->done_fd);

	for (uint32_t y = 0; y < HEIGHT; y++) {
		if (slot->sums[y] != (slot->frame * HEIGHT + y) * WIDTH + WIDTH * (WIDTH - 1) / 2)
			errx(1, "frame %u: the sum of row %u is wrong", slot->frame, y);
	}
}

static void process_frames(void)
{
	uint32_t started = 0, finished = 0;

	for (; started < SLOTS; started++)
		start_frame(&slots[started], started);

	while (finished < FRAMES) {
		struct epoll_event event;

		if (epoll_wait(epoll_fd, &event, 1, -1) < 0) {
			if (errno != EINTR)
				err(1, "epoll_wait");
			continue;
		}
		finish_frame(event.data.ptr);
		finished++;
		/* Its kernel is done, so the next upload cannot overwrite what is being read. */
		if (started < FRAMES)
			start_frame(event.data.ptr, started++);
	}
}

int main(void)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "row sums" };
	struct weir_device *device;

	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_fd < 0)
		err(1, "epoll_create1");

	check(weir_device_open(NULL, &device));
	check(weir_kernel_create(device, row_sums, sizeof(row_sums), &opts, &kernel));
	check(weir_stream_create(device, 0, &upload));
	check(weir_stream_set_label(upload, "upload"));
	check(weir_stream_create(device, 0, &compute));
	check(weir_stream_set_label(compute, "compute"));
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		check(weir_buffer_create(device, sizeof(slot->pixels), 0, &slot->input));
		check(weir_buffer_set_label(slot->input, "frame"));
		check(weir_buffer_create(device, sizeof(slot->sums), 0, &slot->output));
		check(weir_buffer_set_label(slot->output, "sums"));
	}

	process_frames();
	printf("%s summed the rows of %d frames\n", weir_device_name(device), FRAMES);

	for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		weir_buffer_unref(slot->input);
		weir_buffer_unref(slot->output);
	}
	weir_stream_unref(compute);
	weir_stream_unref(upload);
	weir_kernel_unref(kernel);
	weir_device_unref(device);
	close(epoll_fd);
	return 0;
}
