// SPDX-License-Identifier: MIT
/* Runs examples/camera on a moving pattern, and redoes every picture from its frame. */
#include <fcntl.h>
#include <linux/videodev2.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/guest/sharing.h"

enum {
	FRAME_WIDTH = 640,
	FRAME_HEIGHT = 360,
	PITCH = 1344,
	FRAME_SIZE = PITCH * FRAME_HEIGHT
};
enum {
	WIDTH = 225,
	HEIGHT = 127,
	N_PICTURES = 10
};

static const char header[] = "P6\n225 127\n255\n";

static void set_control(int camera, const char *name, int value)
{
	struct v4l2_queryctrl query = {};

	do {
		query.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
		assert_sys(ioctl(camera, VIDIOC_QUERYCTRL, &query));
	} while (strcmp((const char *)query.name, name));
	assert_sys(ioctl(camera, VIDIOC_S_CTRL, &(struct v4l2_control){ query.id, value }));
}

static void set_camera_up(void)
{
	struct v4l2_format format = {
		.type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
		.fmt.pix = { .width = FRAME_WIDTH,
			     .height = FRAME_HEIGHT,
			     .bytesperline = PITCH,
			     .pixelformat = V4L2_PIX_FMT_YUYV },
	};
	struct v4l2_streamparm rate = { .type = format.type,
					.parm.capture.timeperframe = { 1, 60 } };
	int camera = open(CAMERA, O_RDWR | O_CLOEXEC);

	assert_sys(camera);
	assert_sys(ioctl(camera, VIDIOC_S_FMT, &format));
	ck_assert_int_eq(format.fmt.pix.sizeimage, FRAME_SIZE);
	assert_sys(ioctl(camera, VIDIOC_S_PARM, &rate));
	set_control(camera, "Horizontal Movement", 6);
	close(camera);
}

static int clamp(int value, int high)
{
	if (value < 0)
		return 0;
	return value > high ? high : value;
}

/* The centre of pixel @at, of @to, among @from pixels: in 256ths, from the first one's centre. */
static int source_position(int at, int to, int from)
{
	return clamp((int)((at + 0.5) * from * 256 / to) - 128, (from - 1) * 256);
}

enum channel {
	Y,
	U,
	V
};

/* Two pixels share four bytes: Y, U, Y and V. */
static int pixel(const uint8_t *frame, int column, int row, enum channel channel)
{
	const uint8_t *pair;

	column = clamp(column, FRAME_WIDTH - 1);
	pair = frame + clamp(row, FRAME_HEIGHT - 1) * PITCH + column / 2 * 4;
	if (channel == Y)
		return pair[column % 2 * 2];
	return pair[channel == U ? 1 : 3];
}

/* Bilinear, at a position in 256ths of a pixel. */
static int sample(const uint8_t *frame, int x, int y, enum channel channel)
{
	const int across[2] = { 256 - x % 256, x % 256 }, down[2] = { 256 - y % 256, y % 256 };
	int sum = 0;

	for (int i = 0; i < 2; i++) {
		for (int j = 0; j < 2; j++)
			sum += pixel(frame, x / 256 + i, y / 256 + j, channel) * across[i] *
			       down[j];
	}
	return (sum + 32768) / 65536;
}

static void convert(const uint8_t *frame, uint8_t *rgb)
{
	for (int i = 0; i < WIDTH * HEIGHT; i++) {
		int x = source_position(i % WIDTH, WIDTH, FRAME_WIDTH);
		int y = source_position(i / WIDTH, HEIGHT, FRAME_HEIGHT);
		int luma = 298 * (sample(frame, x, y, Y) - 16) + 128;
		int u = sample(frame, x, y, U) - 128, v = sample(frame, x, y, V) - 128;

		*rgb++ = clamp((luma + 409 * v) / 256, 255);
		*rgb++ = clamp((luma - 100 * u - 208 * v) / 256, 255);
		*rgb++ = clamp((luma + 516 * u) / 256, 255);
	}
}

/* Returns what it said on stderr. */
static char *run_example(void)
{
	const char *argv[] = { test_build_path("examples/camera/camera"),
			       "-n10",
			       "-s225x127",
			       "-r",
			       test_path("frames"),
			       CAMERA,
			       NULL };
	const int flags = O_WRONLY | O_CREAT | O_TRUNC;
	posix_spawn_file_actions_t actions;
	char *said;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 1, test_path("pictures"), flags, 0600);
	posix_spawn_file_actions_addopen(&actions, 2, test_path("said"), flags, 0600);
	assert_ok(-posix_spawn(&pid, argv[0], &actions, NULL, (char **)argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	assert_sys(waitpid(pid, &status, 0));
	said = test_read_file(test_path("said"), NULL);
	ck_assert_msg(status == 0, "the example failed: %s", said);
	return said;
}

START_TEST(pictures_equal_the_reference)
{
	static uint8_t expected[WIDTH * HEIGHT * 3];
	const size_t stride = strlen(header) + sizeof(expected);
	uint8_t *frames, *pictures;
	size_t size;
	char *said;

	set_camera_up();
	said = run_example();
	if (test_device_has(device, WEIR_FEATURE_DMA_BUF_IMPORT))
		ck_assert_msg(!strstr(said, "copying"), "%s", said);
	else
		assert_contains(said, "cannot import dma-bufs");
	ck_assert_msg(!strstr(said, "up to 1 in flight"), "%s", said);

	frames = test_read_file(test_path("frames"), &size);
	ck_assert_uint_eq(size, N_PICTURES * FRAME_SIZE);
	pictures = test_read_file(test_path("pictures"), &size);
	ck_assert_uint_eq(size, N_PICTURES * stride);
	for (size_t i = 0; i < N_PICTURES; i++) {
		const uint8_t *picture = pictures + i * stride;

		convert(frames + i * FRAME_SIZE, expected);
		assert_bytes(picture, header, strlen(header));
		assert_bytes(picture + strlen(header), expected, sizeof(expected));
		/* Otherwise a stale or mixed-up frame would pass. */
		ck_assert(i == 0 || memcmp(picture, picture - stride, stride));
	}
	free(pictures);
	free(frames);
	free(said);
}
END_TEST

void add_camera_tests(Suite *suite)
{
	tcase_add_test(sharing_case(suite, "camera"), pictures_equal_the_reference);
}
