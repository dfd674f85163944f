// SPDX-License-Identifier: MIT
/* Runs examples/camera on a moving pattern, and redoes every picture from its frame. */
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/guest/sharing.h"

/* As Makemodule.am imports the model, whose output is its input. */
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

/* The samples of Y, U or V: the first byte of one, the bytes to the next, and how many in a row. */
struct channel {
	int first, step, width;
};

/* A triangle filter, at the centre of pixel @x, @y of the picture. */
static double sample(const uint8_t *frame, const struct channel *channel, int x, int y)
{
	const double across = (double)channel->width / WIDTH, down = (double)FRAME_HEIGHT / HEIGHT;
	const double column = (x + 0.5) * across - 0.5, row = (y + 0.5) * down - 0.5;
	double sum = 0, total = 0;

	for (int j = fmax(ceil(row - down), 0); j < fmin(row + down, FRAME_HEIGHT); j++) {
		for (int i = fmax(ceil(column - across), 0);
		     i < fmin(column + across, channel->width); i++) {
			double weight = (across - fabs(i - column)) * (down - fabs(j - row));

			sum += weight * frame[j * PITCH + channel->first + i * channel->step];
			total += weight;
		}
	}
	return sum / total;
}

/* BT.601 at limited range.  Emulation is slow, so this takes one pixel in 13. */
static void assert_converted(const uint8_t *frame, const float *picture)
{
	static const struct channel channels[] = { { 0, 2, FRAME_WIDTH },
						   { 1, 4, FRAME_WIDTH / 2 },
						   { 3, 4, FRAME_WIDTH / 2 } };

	for (int i = 0; i < WIDTH * HEIGHT; i += 13) {
		double y = 1.1644 * (sample(frame, &channels[0], i % WIDTH, i / WIDTH) - 16);
		double u = sample(frame, &channels[1], i % WIDTH, i / WIDTH) - 128;
		double v = sample(frame, &channels[2], i % WIDTH, i / WIDTH) - 128;
		const double rgb[] = { y + 1.596 * v, y - 0.3918 * u - 0.813 * v, y + 2.0172 * u };

		for (int c = 0; c < 3; c++) {
			if (!(fabs(255 * picture[3 * i + c] - fmin(fmax(rgb[c], 0), 255)) < 0.1))
				ck_abort_msg("pixel %d is %g, not %g", i, 255 * picture[3 * i + c],
					     rgb[c]);
		}
	}
}

/* Returns what it said on stderr. */
static char *run_example(const char *plan, bool succeeds)
{
	const char *argv[] = { test_build_path("examples/camera/camera"),
			       "-n10",
			       "-r",
			       test_path("frames"),
			       "-o",
			       test_path("pictures"),
			       test_build_path(plan),
			       CAMERA,
			       NULL };
	const int flags = O_WRONLY | O_CREAT | O_TRUNC;
	posix_spawn_file_actions_t actions;
	char *said;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 1, test_path("printed"), flags, 0600);
	posix_spawn_file_actions_addopen(&actions, 2, test_path("said"), flags, 0600);
	assert_ok(-posix_spawn(&pid, argv[0], &actions, NULL, (char **)argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	assert_sys(waitpid(pid, &status, 0));
	said = test_read_file(test_path("said"), NULL);
	ck_assert_msg((status == 0) == succeeds, "the example said: %s", said);
	return said;
}

START_TEST(pictures_equal_the_reference)
{
	const size_t length = WIDTH * HEIGHT * 3;
	uint8_t *frames;
	float *pictures;
	size_t size;
	char *said;

	camera_move_pattern(FRAME_WIDTH, FRAME_HEIGHT);
	said = run_example("tests/guest/camera/plan.json", true);
	if (test_device_has(device, WEIR_FEATURE_DMA_BUF_IMPORT))
		ck_assert_msg(!strstr(said, "copying"), "%s", said);
	else
		assert_contains(said, "cannot import dma-bufs");
	ck_assert_msg(!strstr(said, "up to 1 in flight"), "%s", said);

	frames = test_read_file(test_path("frames"), &size);
	ck_assert_uint_eq(size, N_PICTURES * FRAME_SIZE);
	pictures = test_read_file(test_path("pictures"), &size);
	ck_assert_uint_eq(size, N_PICTURES * length * sizeof(float));
	for (size_t i = 0; i < N_PICTURES; i++) {
		const uint8_t *frame = frames + i * FRAME_SIZE;

		assert_converted(frame, pictures + i * length);
		/* Otherwise a stale or mixed-up frame would pass. */
		ck_assert(i == 0 || memcmp(frame, frame - FRAME_SIZE, FRAME_SIZE));
	}
	free(pictures);
	free(frames);
	free(said);
}
END_TEST

START_TEST(a_plan_for_other_colours_is_refused)
{
	char *said = run_example("tests/guest/camera/bt709/plan.json", false);

	assert_contains(said, "--frame-matrix bt601");
	free(said);
}
END_TEST

void add_camera_tests(Suite *suite)
{
	TCase *tcase = sharing_case(suite, "camera");

	tcase_add_test(tcase, pictures_equal_the_reference);
	tcase_add_test(tcase, a_plan_for_other_colours_is_refused);
}
