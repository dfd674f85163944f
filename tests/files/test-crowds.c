// SPDX-License-Identifier: MIT
/* Many loads at once: what they take of the process is bounded, and none holds up the rest. */
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/files/files.h"

/* As docs/contract.md has them. */
#define MAX_BOUNCE_BUFFERS 64
#define MAX_RINGS 16
#define MAX_IO_THREADS 32
#define STUCK_AFTER (500 * MSEC)

#define N_STREAMS 80
#define LOAD_SIZE (2 * MiB + 1)

struct crowd {
	struct weir_stream *streams[N_STREAMS];
	struct weir_buffer *buffers[N_STREAMS];
	struct weir_fence *loaded[N_STREAMS];
};

/* Never aligned like a buffer, so every read is bounced. */
static uint64_t offset_of(size_t stream)
{
	return stream * 50000 + 1;
}

static void crowd_begin(struct crowd *crowd, const struct rig *rig)
{
	struct weir_fence *gate;

	assert_ok(weir_fence_create(&gate));
	for (size_t i = 0; i < N_STREAMS; i++) {
		assert_ok(weir_stream_create(rig->device, 0, &crowd->streams[i]));
		assert_ok(weir_buffer_create(rig->device, LOAD_SIZE, 0, &crowd->buffers[i]));
		assert_ok(weir_stream_wait(crowd->streams[i], gate));
		assert_ok(weir_stream_load(crowd->streams[i], crowd->buffers[i], 0, rig->fd,
					   offset_of(i), LOAD_SIZE));
		assert_ok(weir_stream_record(crowd->streams[i], &crowd->loaded[i]));
	}
	assert_ok(weir_fence_signal(gate, 0));
	weir_fence_unref(gate);
}

static void crowd_end(struct crowd *crowd, const struct rig *rig)
{
	uint8_t *found = malloc(LOAD_SIZE);

	for (size_t i = 0; i < N_STREAMS; i++) {
		assert_ok(weir_fence_wait(crowd->loaded[i], TEST_PATIENCE));
		assert_ok(weir_buffer_read(crowd->buffers[i], 0, found, LOAD_SIZE));
		assert_bytes(found, rig->data + offset_of(i), LOAD_SIZE);
		weir_fence_unref(crowd->loaded[i]);
		weir_buffer_unref(crowd->buffers[i]);
		weir_stream_unref(crowd->streams[i]);
	}
	free(found);
}

static size_t count_loaded(const struct crowd *crowd)
{
	size_t count = 0;

	for (size_t i = 0; i < N_STREAMS; i++)
		count += weir_fence_wait(crowd->loaded[i], 0) == 0;
	return count;
}

static sem_t disk;

static void wait_for_disk(void *memory UNUSED, size_t size UNUSED)
{
	assert_sys(sem_wait(&disk));
	assert_sys(sem_post(&disk));
}

/* The direct reads never end, so each keeps what it has taken. */
START_TEST(stuck_loads_take_little_and_hold_up_nobody)
{
	const int64_t deadline = deadline_after(TEST_PATIENCE);
	struct crowd crowd;
	struct rig rig;
	size_t fds;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	assert_sys(sem_init(&disk, 0, 0));
	tamper.before_direct_read = wait_for_disk;
	fds = test_count_fds();

	crowd_begin(&crowd, &rig);
	while (count_loaded(&crowd) < N_STREAMS - MAX_BOUNCE_BUFFERS) {
		ck_assert_uint_le(tamper.direct_reads, MAX_BOUNCE_BUFFERS);
		ck_assert_msg(now_ns() < deadline, "loads wait for others that are stuck");
		usleep(10 * MSEC / USEC);
	}
	ck_assert_uint_le(tamper.direct_reads, MAX_BOUNCE_BUFFERS);
	ck_assert_uint_le(count_threads_named("weir-io"), MAX_IO_THREADS);
	/* The file is held once, and opened once more for direct reads. */
	ck_assert_uint_le(test_count_fds(), fds + MAX_RINGS + 2);
	assert_fell_back(&rig, WEIR_FALLBACK_BUFFERED, "every bounce buffer");

	assert_sys(sem_post(&disk));
	crowd_end(&crowd, &rig);
	rig_close(&rig);
}
END_TEST

static _Atomic int64_t last_read;
static atomic_bool disk_paused;

static void be_slow(void *memory UNUSED, size_t size UNUSED)
{
	const int64_t now = now_ns(), before = atomic_exchange(&last_read, now);

	if (before && now - before > STUCK_AFTER / 2)
		disk_paused = true;
	usleep(5 * MSEC / USEC);
}

START_TEST(loads_take_turns_at_the_bounce_buffers)
{
	const char *no_ring;
	struct crowd crowd;
	struct rig rig;
	size_t cached;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	no_ring = weir_device_fallback(rig.device, WEIR_FALLBACK_NO_URING);
	tamper.before_direct_read = be_slow;
	crowd_begin(&crowd, &rig);
	crowd_end(&crowd, &rig);
	cached = test_cached_bytes(rig.fd);
	/* A shortage of rings is no reason to do without them from now on. */
	ck_assert_pstr_eq(weir_device_fallback(rig.device, WEIR_FALLBACK_NO_URING), no_ring);
	rig_close(&rig);

	skip_unless(!cached || !disk_paused,
		    "the disk paused, so loads rightly took the page cache");
	ck_assert_uint_eq(cached, 0);
}
END_TEST

/* Loads byte @i of the rig's data from a file of its own. */
static int load_from_new_file(struct rig *rig, size_t i)
{
	const int fd = test_temp_file(rig->data + i, 1);
	const int r = weir_stream_load(rig->stream, rig->buffer, i, fd, 0, 1);

	close(fd);
	return r;
}

START_TEST(queued_files_leave_the_program_descriptors)
{
	struct rig rig = rig_create();
	uint8_t found[TEST_FD_LIMIT + 1];
	struct weir_fence *gate;
	size_t n = 0;
	int r;

	rig_open(&rig, _i);
	test_limit_fds();
	/* The second time shows that they all came back. */
	for (int round = 0; round < 2; round++) {
		assert_ok(weir_stream_fill(rig.stream, rig.buffer, 0, 0, sizeof(found)));
		gate = rig_hold(&rig);
		for (n = 0; (r = load_from_new_file(&rig, n)) == 0; n++)
			ck_assert_uint_lt(n, TEST_FD_LIMIT);
		assert_short_of_fds(r);
		rig_let_go(&rig, gate);

		assert_ok(load_from_new_file(&rig, n));
		assert_ok(weir_stream_read(rig.stream, rig.buffer, 0, found, n + 1));
		assert_ok(weir_stream_sync(rig.stream));
		assert_bytes(found, rig.data, n + 1);
	}
	rig_close(&rig);
}
END_TEST

/* A fence that never signals by itself.  The queued wait keeps its descriptor. */
static int wait_for_new_import(struct rig *rig, int event)
{
	struct weir_fence *fence;
	int r = weir_fence_import(event, &fence);

	if (r < 0)
		return r;
	assert_ok(weir_stream_wait(rig->stream, fence));
	weir_fence_unref(fence);
	return 0;
}

/* The fence keeps a descriptor until it ends, although the program has closed its own. */
static int poll_new_fence(struct rig *rig)
{
	struct weir_fence *fence;
	int fd, r;

	assert_ok(weir_stream_fill(rig->stream, rig->buffer, 0, 0, 4));
	assert_ok(weir_stream_record(rig->stream, &fence));
	r = weir_fence_fd(fence, &fd);
	if (r == 0)
		close(fd);
	weir_fence_unref(fence);
	return r;
}

START_TEST(pending_fences_leave_the_program_descriptors)
{
	struct rig rig = rig_create();

	rig_open(&rig, WAY_HOST);
	test_limit_fds();
	for (int round = 0; round < 2; round++) {
		const int event = eventfd(0, EFD_CLOEXEC);
		struct weir_fence *gate = rig_hold(&rig);
		int r = 0;

		for (int n = 0; r == 0; n++) {
			ck_assert_int_lt(n, TEST_FD_LIMIT);
			r = _i ? poll_new_fence(&rig) : wait_for_new_import(&rig, event);
			ck_assert(r == 0 || n > TEST_FD_LIMIT / 2);
		}
		assert_short_of_fds(r);
		assert_sys(eventfd_write(event, 1));
		rig_let_go(&rig, gate);
		close(event);
	}
	rig_close(&rig);
}
END_TEST

/* -EAGAIN would send it to wait for work that does not exist. */
START_TEST(a_program_that_is_near_the_limit_itself_can_load)
{
	struct rig rig = rig_create();
	int fd;

	rig_open(&rig, WAY_HOST);
	test_limit_fds();
	do
		assert_sys(fd = eventfd(0, EFD_CLOEXEC));
	while (fd < TEST_FD_LIMIT - 1);
	assert_error(weir_stream_load(rig.stream, rig.buffer, 0, rig.fd, 0, 1), -EMFILE,
		     "Too many open files");
	close(fd);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	while (--fd > TEST_FD_LIMIT / 2)
		close(fd);
	rig_close(&rig);
}
END_TEST

void add_crowd_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "crowds", NULL);

	tcase_add_loop_test(tcase, stuck_loads_take_little_and_hold_up_nobody, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, loads_take_turns_at_the_bounce_buffers, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, queued_files_leave_the_program_descriptors, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, pending_fences_leave_the_program_descriptors, 0, 2);
	tcase_add_test(tcase, a_program_that_is_near_the_limit_itself_can_load);
}
