// SPDX-License-Identifier: MIT
/* What the caller hands over, and the process's limits. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/files/files.h"

static void assert_refused(struct rig *rig, int fd, bool store, int status, const char *words)
{
	if (store)
		assert_error(weir_stream_store(rig->stream, rig->buffer, 0, fd, 0, 8), status,
			     words);
	else
		assert_error(weir_stream_load(rig->stream, rig->buffer, 0, fd, 0, 8), status,
			     words);
	assert_ok(weir_stream_sync(rig->stream));
	if (fd >= 0)
		close(fd);
}

START_TEST(unsuitable_descriptors_are_refused)
{
	struct rig rig = rig_create();
	int pair[2];

	rig_open(&rig, WAY_HOST);
	assert_refused(&rig, -1, false, -EBADF, "descriptor -1");
	assert_refused(&rig, reopen(rig.fd, O_WRONLY), false, -EBADF, "not open for reading");
	assert_refused(&rig, reopen(rig.fd, O_PATH), false, -EBADF, "not open for reading");
	assert_refused(&rig, reopen(rig.fd, O_RDONLY), true, -EBADF, "not open for writing");
	assert_refused(&rig, reopen(rig.fd, O_RDWR | O_APPEND), true, -EINVAL, "O_APPEND");
	assert_refused(&rig, open(test_dir(), O_RDONLY | O_CLOEXEC), false, -EISDIR, test_dir());
	assert_refused(&rig, eventfd(0, EFD_CLOEXEC), false, -ESPIPE, "not seekable");
	assert_sys(pipe2(pair, O_CLOEXEC));
	assert_refused(&rig, pair[0], false, -ESPIPE, "not seekable");
	assert_refused(&rig, pair[1], true, -ESPIPE, "not seekable");
	assert_sys(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	assert_refused(&rig, pair[0], false, -ESPIPE, "not seekable");
	assert_refused(&rig, pair[1], true, -ESPIPE, "not seekable");
	rig_close(&rig);
}
END_TEST

/* A duplicate shares its flags with the caller's descriptor. */
START_TEST(flags_may_change_once_the_call_returns)
{
	struct rig rig = rig_create();
	struct weir_fence *gate;
	struct stat after;

	rig_open(&rig, _i);
	assert_sys(lseek(rig.fd, 42, SEEK_SET));
	gate = rig_hold(&rig);
	assert_ok(weir_stream_load(rig.stream, rig.buffer, 0, rig.fd, 1000, 100));
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, rig.fd, 7, 100));
	assert_sys(fcntl(rig.fd, F_SETFL, O_APPEND | O_NONBLOCK));
	rig_let_go(&rig, gate);

	assert_sys(fstat(rig.fd, &after));
	ck_assert_int_eq(after.st_size, FILE_SIZE);
	ck_assert_int_eq(lseek(rig.fd, 0, SEEK_CUR), 42);
	memcpy(rig.data + 7, rig.data + 1000, 100);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	rig_close(&rig);
}
END_TEST

/* A model's tensors, which alternate between the files that it is split into. */
START_TEST(many_loads_need_few_descriptors)
{
	enum {
		LOADS = 2000,
		SIZE = 1001,
		SHARDS = 3
	};
	uint8_t *found = malloc(LOADS * SIZE);
	struct rig rig = rig_create();
	struct weir_fence *gate;
	struct rlimit saved;
	int shards[SHARDS];

	rig_open(&rig, _i);
	for (int i = 0; i < SHARDS; i++)
		shards[i] = test_temp_file(rig.data + i, LOADS * SIZE);
	assert_sys(getrlimit(RLIMIT_NOFILE, &saved));
	assert_sys(setrlimit(RLIMIT_NOFILE,
			     &(struct rlimit){ test_count_fds() + 16, saved.rlim_max }));

	gate = rig_hold(&rig);
	for (int i = 0; i < LOADS; i++)
		assert_ok(weir_stream_load(rig.stream, rig.buffer, i * SIZE, shards[i % SHARDS],
					   i * SIZE, SIZE));
	for (int i = 0; i < SHARDS; i++)
		close(shards[i]);
	assert_ok(weir_stream_read(rig.stream, rig.buffer, 0, found, LOADS * SIZE));
	rig_let_go(&rig, gate);

	for (int i = 0; i < LOADS; i++)
		assert_bytes(found + i * SIZE, rig.data + i * SIZE + i % SHARDS, SIZE);
	assert_sys(setrlimit(RLIMIT_NOFILE, &saved));
	free(found);
	rig_close(&rig);
}
END_TEST

START_TEST(a_store_reports_a_full_disk)
{
	int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	struct rig rig = rig_create();

	assert_sys(full);
	rig_open(&rig, _i);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, full, 0, FILE_SIZE));
	assert_stream_fails(&rig, -ENOSPC, "/dev/full");
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	close(full);
	rig_close(&rig);
}
END_TEST

/* The kernel also sends SIGXFSZ, which must not reach the program. */
START_TEST(a_store_reports_the_file_size_limit)
{
	const rlim_t limit = 3 * MiB + 5;
	int out = test_temp_file(NULL, 0);
	struct rig rig = rig_create();

	rig_open(&rig, _i);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	assert_sys(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ limit, limit }));
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, out, 0, FILE_SIZE));
	assert_stream_fails(&rig, -EFBIG, "cannot write");
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, out, limit - 1, 2));
	assert_stream_fails(&rig, -EFBIG, "cannot write");
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, out, 0, limit));
	assert_loads(&rig, out, 0, 0, limit);
	close(out);
	rig_close(&rig);
}
END_TEST

START_TEST(offsets_go_beyond_32_bits)
{
	const uint64_t far = 4096 * MiB - 100;
	int sparse = test_temp_file(NULL, 0);
	struct rig rig = rig_create();
	uint8_t found[200];

	rig_open(&rig, _i);
	assert_loads(&rig, rig.fd, 0, 0, 200);
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, sparse, far, 200));
	assert_ok(weir_stream_load(rig.stream, rig.buffer, 1000, sparse, far + 150, 50));
	assert_ok(weir_stream_read(rig.stream, rig.buffer, 1000, found, 50));
	assert_ok(weir_stream_sync(rig.stream));
	assert_bytes(found, rig.data + 150, 50);
	ck_assert_int_eq(pread(sparse, found, 200, (off_t)far), 200);
	assert_bytes(found, rig.data, 200);
	close(sparse);
	rig_close(&rig);
}
END_TEST

void add_descriptor_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "descriptors", NULL);

	tcase_add_test(tcase, unsuitable_descriptors_are_refused);
	tcase_add_loop_test(tcase, flags_may_change_once_the_call_returns, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, many_loads_need_few_descriptors, 0, WAY_STAGED_THREADS);
	tcase_add_loop_test(tcase, a_store_reports_a_full_disk, 0, N_WAYS);
	tcase_add_loop_test(tcase, a_store_reports_the_file_size_limit, 0, N_WAYS);
	tcase_add_loop_test(tcase, offsets_go_beyond_32_bits, 0, WAY_DEVICE);
}
