// SPDX-License-Identifier: MIT
/*
 * Camera frames go through a kernel that converts and resizes them, and come out as PPM pictures:
 *
 *	camera -s 320x240 -n 300 /dev/video0 | ffplay -f ppm_pipe -
 *
 * The device reads each frame where the camera put it.  Several are in flight, and the program's
 * one thread sleeps in epoll alone: on the camera, and on a fence for each frame.
 */
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <weir.h>

#include "v4l2.h"

#define MAX_SIDE 2048

static const uint32_t convert_spirv[] = {
#include "convert.spv.h"
};

/* What belongs to one of the camera's frames. */
struct slot {
	struct weir_buffer *frame, *picture;
	bool imported;
	void *pixels;
	struct weir_fence *done;
	int done_fd;
};

struct pipeline {
	uint32_t width, height; /* of a picture */
	unsigned long n_pictures;
	FILE *raw;

	struct camera camera;
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_kernel *convert;
	struct slot slots[CAMERA_MAX_FRAMES];
	int epoll;

	unsigned long started, finished;
	unsigned int order[CAMERA_MAX_FRAMES]; /* a ring of the slots in flight */
};

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", weir_last_error());
}

static void watch(const struct pipeline *p, int operation, int fd)
{
	if (epoll_ctl(p->epoll, operation, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0)
		err(1, "epoll_ctl");
}

static size_t frame_size(const struct pipeline *p)
{
	return (size_t)p->camera.pitch * p->camera.height;
}

static size_t picture_size(const struct pipeline *p)
{
	return (size_t)p->width * p->height * 3;
}

/* The kernel works on four pixels at a time. */
static uint32_t n_quads(const struct pipeline *p)
{
	return (p->width * p->height + 3) / 4;
}

/*
 * The camera fills the same few frames again and again, and each is imported just once: weir makes
 * its latest pixels visible at every use.  Returns NULL, or why the frame has to be copied.
 */
static const char *import_frame(struct pipeline *p, unsigned int index)
{
	int fd = camera_export(&p->camera, index), status;

	if (fd < 0)
		return "the camera exports no dma-bufs";
	status = weir_buffer_import(p->device, fd, 0, frame_size(p), &p->slots[index].frame);
	close(fd);
	if (status == -EOPNOTSUPP)
		return weir_last_error();
	check(status);
	return NULL;
}

static void set_up(struct pipeline *p)
{
	check(weir_device_open(NULL, &p->device));
	check(weir_stream_create(p->device, 0, &p->stream));
	check(weir_kernel_create(p->device, convert_spirv, sizeof(convert_spirv), NULL,
				 &p->convert));

	for (unsigned int i = 0; i < p->camera.n_frames; i++) {
		struct slot *slot = &p->slots[i];
		const char *obstacle = import_frame(p, i);

		slot->imported = !obstacle;
		if (obstacle) {
			warnx("copying frame %u: %s", i, obstacle);
			check(weir_buffer_create(p->device, frame_size(p), 0, &slot->frame));
		}
		check(weir_buffer_create(p->device, n_quads(p) * 4 * 3, 0, &slot->picture));
		slot->pixels = malloc(picture_size(p));
		if (!slot->pixels)
			err(1, "malloc");
	}

	p->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (p->epoll < 0)
		err(1, "epoll_create1");
	watch(p, EPOLL_CTL_ADD, p->camera.fd);
}

static void tear_down(struct pipeline *p)
{
	for (unsigned int i = 0; i < p->camera.n_frames; i++) {
		weir_buffer_unref(p->slots[i].frame);
		weir_buffer_unref(p->slots[i].picture);
		free(p->slots[i].pixels);
	}
	weir_kernel_unref(p->convert);
	weir_stream_unref(p->stream);
	weir_device_unref(p->device);
}

static void start_picture(struct pipeline *p, unsigned int index)
{
	const struct camera *camera = &p->camera;
	struct slot *slot = &p->slots[index];
	const uint32_t groups[3] = { (n_quads(p) + 63) / 64, 1, 1 };
	const uint32_t sizes[] = { camera->width, camera->height, p->width, p->height,
				   camera->pitch };
	const struct weir_slice slices[] = {
		{ slot->frame, 0, WEIR_WHOLE },
		{ slot->picture, 0, WEIR_WHOLE },
	};

	/* A frame that could not be imported is copied, which is asynchronous too. */
	if (!slot->imported)
		check(weir_stream_write(p->stream, slot->frame, 0, camera->frames[index],
					frame_size(p)));
	check(weir_stream_launch(p->stream, p->convert, groups, slices, 2, sizes, sizeof(sizes)));
	check(weir_stream_read(p->stream, slot->picture, 0, slot->pixels, picture_size(p)));
	check(weir_stream_record(p->stream, &slot->done));
	check(weir_fence_fd(slot->done, &slot->done_fd));
	watch(p, EPOLL_CTL_ADD, slot->done_fd);

	p->order[p->started++ % CAMERA_MAX_FRAMES] = index;
	if (p->started == p->n_pictures)
		watch(p, EPOLL_CTL_DEL, camera->fd);
}

static void start_new_pictures(struct pipeline *p)
{
	while (p->started < p->n_pictures) {
		int index = camera_take(&p->camera);

		if (index < 0)
			return;
		start_picture(p, index);
	}
}

static void put(FILE *file, const void *data, size_t size)
{
	if (fwrite(data, size, 1, file) != 1 || fflush(file))
		err(1, "cannot write");
}

/* Finishes the oldest picture in flight, if it is ready. */
static bool finish_picture(struct pipeline *p)
{
	unsigned int index = p->order[p->finished % CAMERA_MAX_FRAMES];
	struct slot *slot = &p->slots[index];
	int status = weir_fence_wait(slot->done, 0);

	if (status == -ETIMEDOUT)
		return false;
	check(status);
	watch(p, EPOLL_CTL_DEL, slot->done_fd);
	close(slot->done_fd);
	weir_fence_unref(slot->done);

	if (p->raw)
		put(p->raw, p->camera.frames[index], frame_size(p));
	/* Only after the fence may the camera fill this frame again. */
	camera_give_back(&p->camera, index);
	printf("P6\n%u %u\n255\n", p->width, p->height);
	put(stdout, slot->pixels, picture_size(p));
	p->finished++;
	return true;
}

static void run(struct pipeline *p)
{
	unsigned long most = 0;

	while (p->finished < p->n_pictures) {
		if (epoll_wait(p->epoll, &(struct epoll_event){}, 1, -1) < 0 && errno != EINTR)
			err(1, "epoll_wait");
		start_new_pictures(p);
		if (most < p->started - p->finished)
			most = p->started - p->finished;
		while (p->finished < p->started && finish_picture(p))
			;
	}
	warnx("%lu pictures, up to %lu in flight", p->finished, most);
}

static _Noreturn void usage(void)
{
	errx(2,
	     "usage: camera [-n PICTURES] [-s WIDTHxHEIGHT] [-r FILE] /dev/videoN >PICTURES.ppm\n"
	     "  -n  how many (default 30)\n"
	     "  -s  their size, up to %d a side (default 224x224)\n"
	     "  -r  also keep the camera's own frames in FILE",
	     MAX_SIDE);
}

/* Moves *@text past a number from 1 to @max, and the @end that follows it. */
static unsigned long parse(char **text, char end, unsigned long max)
{
	unsigned long value = strtoul(*text, text, 10);

	if (**text != end || value < 1 || value > max)
		usage();
	(*text)++;
	return value;
}

int main(int argc, char **argv)
{
	static struct pipeline pipeline = { .width = 224, .height = 224, .n_pictures = 30 };
	int option;

	while ((option = getopt(argc, argv, "n:s:r:")) != -1) {
		switch (option) {
		case 'n':
			pipeline.n_pictures = parse(&optarg, '\0', INT32_MAX);
			break;
		case 's':
			pipeline.width = parse(&optarg, 'x', MAX_SIDE);
			pipeline.height = parse(&optarg, '\0', MAX_SIDE);
			break;
		case 'r':
			pipeline.raw = fopen(optarg, "we");
			if (!pipeline.raw)
				err(1, "%s", optarg);
			break;
		default:
			usage();
		}
	}
	if (optind != argc - 1 || isatty(STDOUT_FILENO))
		usage();

	camera_start(&pipeline.camera, argv[optind]);
	set_up(&pipeline);
	run(&pipeline);
	tear_down(&pipeline);
	return 0;
}
