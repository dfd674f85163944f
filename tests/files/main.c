// SPDX-License-Identifier: MIT
/* Runs the tests of loads and stores, and holds their shared steps. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/files/files.h"

#define BACKGROUND 0xa5

struct rig rig_create(void)
{
	struct rig rig = { .data = test_random_bytes(test_seed(), FILE_SIZE) };

	rig.fd = test_temp_file(rig.data, FILE_SIZE);
	test_log_capture();
	return rig;
}

void rig_open(struct rig *rig, enum way way)
{
	static const char *const debug[N_WAYS] = {
		[WAY_HOST] = "",
		[WAY_HOST_THREADS] = "no-uring",
		[WAY_DEVICE] = "",
		[WAY_STAGED] = "staged",
		[WAY_STAGED_THREADS] = "staged,no-uring",
	};

	assert_sys(setenv("WEIR_DEBUG", debug[way], 1));
	assert_ok(weir_device_open(way < WAY_DEVICE ? "cpu" : NULL, &rig->device));
	assert_ok(weir_stream_create(rig->device, 0, &rig->stream));
	assert_ok(weir_buffer_create(rig->device, FILE_SIZE, 0, &rig->buffer));
}

void rig_close(struct rig *rig)
{
	weir_buffer_unref(rig->buffer);
	weir_stream_unref(rig->stream);
	weir_device_unref(rig->device);
	close(rig->fd);
	free(rig->data);
}

void assert_loads(struct rig *rig, int fd, uint64_t offset, uint64_t file_offset, size_t size)
{
	uint8_t *found = malloc(FILE_SIZE);

	assert_ok(weir_stream_fill(rig->stream, rig->buffer, 0, BACKGROUND, FILE_SIZE));
	assert_ok(weir_stream_load(rig->stream, rig->buffer, offset, fd, file_offset, size));
	assert_ok(weir_stream_read(rig->stream, rig->buffer, 0, found, FILE_SIZE));
	assert_ok(weir_stream_sync(rig->stream));
	assert_filled(found, BACKGROUND, offset);
	assert_bytes(found + offset, rig->data + file_offset, size);
	assert_filled(found + offset + size, BACKGROUND, FILE_SIZE - offset - size);
	free(found);
}

void assert_stream_fails(struct rig *rig, int status, const char *words)
{
	assert_error(weir_stream_sync(rig->stream), status, words);
	assert_ok(weir_stream_reset(rig->stream));
}

void assert_fell_back(struct rig *rig, enum weir_fallback fallback, const char *words)
{
	assert_contains(weir_device_fallback(rig->device, fallback), words);
	/* The thread that found it may not have logged it yet. */
	for (int64_t end = deadline_after(TEST_PATIENCE);
	     !test_log_count(WEIR_LOG_WARN, words) && now_ns() < end;)
		usleep(MSEC / USEC);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, words), 1);
}

int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, flags | O_CLOEXEC);
}

struct weir_fence *rig_hold(struct rig *rig)
{
	struct weir_fence *gate;

	assert_ok(weir_fence_create(&gate));
	assert_ok(weir_stream_wait(rig->stream, gate));
	return gate;
}

void rig_let_go(struct rig *rig, struct weir_fence *gate)
{
	assert_ok(weir_fence_signal(gate, 0));
	weir_fence_unref(gate);
	assert_ok(weir_stream_sync(rig->stream));
}

size_t count_threads_named(const char *prefix)
{
	size_t count = 0;
	glob_t threads;

	ck_assert_int_eq(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		int fd = open(threads.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		char name[32] = "";

		/* A thread may end meanwhile. */
		if (fd < 0)
			continue;
		if (read(fd, name, sizeof(name) - 1) > 0 && !strncmp(name, prefix, strlen(prefix)))
			count++;
		close(fd);
	}
	globfree(&threads);
	return count;
}

int main(void)
{
	Suite *suite = suite_create("files");

	unsetenv("WEIR_LOG");
	add_crowd_tests(suite);
	add_descriptor_tests(suite);
	add_direct_tests(suite);
	add_uring_tests(suite);
	return test_main(suite);
}
