// SPDX-License-Identifier: MIT
/*
 * Runs a classifier on a camera's frames, and prints each one's best class.  The plan converts:
 *
 *	weir-import model.onnx -o model --frame YUY2:640x360
 *	camera -n 300 model/plan.json /dev/video0
 *
 * The device reads each frame where the camera put it.  Several are in flight, and the program's
 * one thread sleeps in epoll alone: on the camera, and on a fence for each frame.
 */
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <weir-plan.h>

#include "v4l2.h"

/* What belongs to one of the camera's frames. */
struct slot {
	struct weir_slice frame;
	bool imported;
	float *scores;
	struct weir_fence *done;
	int done_fd;
};

struct pipeline {
	unsigned long n_frames;
	FILE *raw_frames, *raw_scores;

	struct camera camera;
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_plan *plan;
	struct weir_instance *instance;
	const struct weir_port *input;
	struct weir_slice output;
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

static void check_plan(int status)
{
	if (status < 0)
		errx(1, "%s", weir_plan_last_error());
}

static void watch(const struct pipeline *p, int operation, int fd)
{
	if (epoll_ctl(p->epoll, operation, fd, &(struct epoll_event){ .events = EPOLLIN }) < 0)
		err(1, "epoll_ctl");
}

/* --frame leaves its description in dimensions that have one value each. */
static uint32_t frame_fact(struct weir_plan *plan, const char *name)
{
	const struct weir_dimension *dimension;

	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++) {
		if (!strcmp(dimension->name, name))
			return dimension->max;
	}
	errx(1, "the plan's input is not a frame: import the model with --frame");
}

/* Returns the frames that it takes. */
static struct camera_format open_model(struct pipeline *p, const char *path)
{
	const struct weir_plan_opts opts = { .size = sizeof(opts), .flags = WEIR_PLAN_NO_INSTANCE };
	struct weir_tensor_info info = { .size = sizeof(info) };
	const struct weir_port *output;

	check(weir_device_open(NULL, &p->device));
	check(weir_stream_create(p->device, 0, &p->stream));
	check_plan(weir_plan_open(p->device, path, &opts, &p->plan));
	check_plan(weir_instance_create(p->plan, WEIR_INSTANCE_NO_INPUTS, &p->instance));

	p->input = weir_plan_port(p->plan, NULL, WEIR_ROLE_INPUT, 0);
	output = weir_plan_port(p->plan, NULL, WEIR_ROLE_OUTPUT, 0);
	if (!p->input || !output || output->dtype != WEIR_DTYPE_F32 || !output->capacity)
		errx(1, "the model must have an input, and give f32 scores");
	check_plan(weir_instance_query(p->instance, WEIR_ROLE_OUTPUT, output->name, &info));
	p->output = info.slice;

	return (struct camera_format){
		.fourcc = frame_fact(p->plan, "frame.fourcc"),
		.width = frame_fact(p->plan, "frame.width"),
		.height = frame_fact(p->plan, "frame.height"),
		.stride = frame_fact(p->plan, "frame.stride"),
		.size = p->input->capacity,
		.matrix = frame_fact(p->plan, "frame.matrix"),
		.full_range = frame_fact(p->plan, "frame.full_range"),
	};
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
	status = weir_buffer_import(p->device, fd, 0, p->input->capacity,
				    &p->slots[index].frame.buffer);
	close(fd);
	if (status == -EOPNOTSUPP)
		return weir_last_error();
	check(status);
	return NULL;
}

static void set_slots_up(struct pipeline *p)
{
	for (unsigned int i = 0; i < p->camera.n_frames; i++) {
		struct slot *slot = &p->slots[i];
		const char *obstacle = import_frame(p, i);

		slot->imported = !obstacle;
		slot->frame.size = p->input->capacity;
		if (obstacle) {
			warnx("copying frame %u: %s", i, obstacle);
			check(weir_buffer_create(p->device, slot->frame.size, 0,
						 &slot->frame.buffer));
		}
		slot->scores = malloc(p->output.size);
		if (!slot->scores)
			err(1, "malloc");
	}

	p->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (p->epoll < 0)
		err(1, "epoll_create1");
	watch(p, EPOLL_CTL_ADD, p->camera.fd);
}

static void tear_down(struct pipeline *p)
{
	for (unsigned int i = 0; i < CAMERA_MAX_FRAMES; i++) {
		weir_buffer_unref(p->slots[i].frame.buffer);
		free(p->slots[i].scores);
	}
	weir_instance_unref(p->instance);
	weir_plan_unref(p->plan);
	weir_stream_unref(p->stream);
	weir_device_unref(p->device);
}

static void start_frame(struct pipeline *p, unsigned int index)
{
	const struct camera *camera = &p->camera;
	struct slot *slot = &p->slots[index];
	const struct weir_slice *output = &p->output;

	/* A frame that could not be imported is copied, which is asynchronous too. */
	if (!slot->imported)
		check(weir_stream_write(p->stream, slot->frame.buffer, 0, camera->frames[index],
					slot->frame.size));
	check_plan(weir_instance_bind(p->instance, WEIR_ROLE_INPUT, p->input->name, &slot->frame));
	check_plan(weir_instance_run(p->instance, NULL, p->stream, NULL));
	check(weir_stream_read(p->stream, output->buffer, output->offset, slot->scores,
			       output->size));
	check(weir_stream_record(p->stream, &slot->done));
	check(weir_fence_fd(slot->done, &slot->done_fd));
	watch(p, EPOLL_CTL_ADD, slot->done_fd);

	p->order[p->started++ % CAMERA_MAX_FRAMES] = index;
	if (p->started == p->n_frames)
		watch(p, EPOLL_CTL_DEL, camera->fd);
}

static void start_new_frames(struct pipeline *p)
{
	while (p->started < p->n_frames) {
		int index = camera_take(&p->camera);

		if (index < 0)
			return;
		start_frame(p, index);
	}
}

static void put(FILE *file, const void *data, size_t size)
{
	if (file && (fwrite(data, size, 1, file) != 1 || fflush(file)))
		err(1, "cannot write");
}

static void print_best(const struct pipeline *p, const float *scores)
{
	size_t best = 0;

	for (size_t i = 1; i < p->output.size / sizeof(*scores); i++) {
		if (scores[i] > scores[best])
			best = i;
	}
	printf("frame %lu: class %zu, score %g\n", p->finished, best, scores[best]);
}

/* Finishes the oldest frame in flight, if it is ready. */
static bool finish_frame(struct pipeline *p)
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

	put(p->raw_frames, p->camera.frames[index], slot->frame.size);
	/* Only after the fence may the camera fill this frame again. */
	camera_give_back(&p->camera, index);
	put(p->raw_scores, slot->scores, p->output.size);
	print_best(p, slot->scores);
	p->finished++;
	return true;
}

static void run(struct pipeline *p)
{
	unsigned long most = 0;

	while (p->finished < p->n_frames) {
		if (epoll_wait(p->epoll, &(struct epoll_event){}, 1, -1) < 0 && errno != EINTR)
			err(1, "epoll_wait");
		start_new_frames(p);
		if (most < p->started - p->finished)
			most = p->started - p->finished;
		while (p->finished < p->started && finish_frame(p))
			;
	}
	warnx("%lu frames, up to %lu in flight", p->finished, most);
}

static _Noreturn void usage(void)
{
	errx(2, "usage: camera [-n FRAMES] [-r FILE] [-o FILE] PLAN /dev/videoN\n"
		"  -n  how many (default 30)\n"
		"  -r  keep the camera's frames in FILE\n"
		"  -o  keep all the scores in FILE");
}

static FILE *create(const char *path)
{
	FILE *file = fopen(path, "we");

	if (!file)
		err(1, "%s", path);
	return file;
}

int main(int argc, char **argv)
{
	struct pipeline pipeline = { .n_frames = 30 };
	struct camera_format format;
	int option;

	while ((option = getopt(argc, argv, "n:r:o:")) != -1) {
		switch (option) {
		case 'n':
			pipeline.n_frames = strtoul(optarg, &optarg, 10);
			if (*optarg || pipeline.n_frames < 1 || pipeline.n_frames > INT32_MAX)
				usage();
			break;
		case 'r':
			pipeline.raw_frames = create(optarg);
			break;
		case 'o':
			pipeline.raw_scores = create(optarg);
			break;
		default:
			usage();
		}
	}
	if (optind != argc - 2)
		usage();

	format = open_model(&pipeline, argv[optind]);
	camera_start(&pipeline.camera, argv[optind + 1], &format);
	set_slots_up(&pipeline);
	run(&pipeline);
	tear_down(&pipeline);
	return 0;
}
