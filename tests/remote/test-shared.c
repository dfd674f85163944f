// SPDX-License-Identifier: MIT
/* The memory that a daemon shares over unix:, and clients that abuse it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tests/remote/remote.h"

/* This process's mapping of the link's memory, or NULL. */
static struct weir_wire_shared *find_link_memory(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t start = 0;
	char line[512];

	while (!start && fgets(line, sizeof(line), maps))
		start = strstr(line, "memfd:weir-link") ? strtoull(line, NULL, 16) : 0;
	fclose(maps);
	return (struct weir_wire_shared *)start;
}

START_TEST(work_and_data_go_through_shared_memory)
{
	uint8_t *data = random_bytes(WEIR_WIRE_MAX_DATA);
	struct weir_wire_shared *shared;
	uint32_t before;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "cpu", NULL);
	shared = find_link_memory();
	ck_assert_ptr_nonnull(shared);
	before = shared->requests.written;
	assert_buffer(buffer_of(data, WEIR_WIRE_MAX_DATA), data);
	assert_bytes(shared->areas[0], data, WEIR_WIRE_MAX_DATA);
	ck_assert(shared->requests.written > before && shared->requests.written < before + KiB);
}
END_TEST

START_TEST(a_forwarded_socket_carries_the_data_and_says_so)
{
	uint8_t *memory;

	start_daemon(UNIX, NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "shares no memory"), 1);
	ck_assert_ptr_null(mapped_buffer(SMALL, &memory));
	assert_works(stream);
}
END_TEST

/* Both ways, and with the mapping itself as the memory of a write that follows a kernel. */
START_TEST(buffers_can_be_mapped)
{
	uint8_t *data = random_bytes(LARGE), *in, *out;
	struct weir_buffer *src, *dst, *copy;
	int status;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, _i ? "vulkan" : "cpu", NULL);
	src = mapped_buffer(LARGE, &in);
	dst = mapped_buffer(LARGE, &out);
	copy = new_buffer(LARGE);
	ck_assert(src && dst);
	assert_filled(out, 0, LARGE);
	memcpy(in, data, LARGE);
	transform(stream, dst, src);
	assert_ok(weir_stream_write(stream, copy, 0, out, LARGE));
	assert_ok(weir_stream_sync(stream));
	assert_bytes(out, transformed(data, LARGE), LARGE);
	assert_buffer(copy, out);

	if (fork() == 0)
		_exit(msync(out, 1, MS_ASYNC) == 0);
	assert_sys(wait(&status));
	ck_assert_msg(status == 0, "a child has inherited the mapping");

	/* A result that has been waited for outlives the daemon. */
	ck_assert_int_eq(stop_daemon(SIGTERM), 0);
	assert_bytes(out, transformed(data, LARGE), LARGE);
}
END_TEST

/* Its streams hold every area, behind a kernel. */
START_TEST(a_stream_that_holds_the_areas_stops_no_other)
{
	uint8_t *data = random_bytes(LARGE);
	struct weir_stream *other;
	struct weir_buffer *mine, *theirs;

	start_daemon(UNIX, NULL);
	connect_to(daemon_address, "vulkan", NULL);
	other = new_stream();
	mine = new_buffer(LARGE);
	theirs = new_buffer(LARGE);
	launch_hang(stream);
	assert_ok(weir_stream_write(stream, mine, 0, data, LARGE));
	assert_status(weir_fence_wait(record(stream), 100 * MSEC), -ETIMEDOUT);
	assert_ok(weir_stream_write(other, theirs, 0, data, LARGE));
	assert_ok(weir_stream_sync(other));
	weir_device_abort(device);
}
END_TEST

/* Opens by hand, and returns the descriptor of the memory. */
static int open_for_memory(int fd)
{
	const struct weir_wire_open open = { WEIR_WIRE_EXT_SHARED, "cpu" };
	struct weir_wire_greeting greeting = { "weirwire", 1, 1, 0 };
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	struct frame frame;
	struct msghdr message = { .msg_iov = &(struct iovec){ &frame, sizeof(frame) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int memory;

	raw_write(fd, &greeting, sizeof(greeting));
	ck_assert(raw_read(fd, &greeting, sizeof(greeting)));
	raw_send(fd, WEIR_WIRE_OPEN, 0, &open, sizeof(open));
	assert_sys(recvmsg(fd, &message, MSG_CMSG_CLOEXEC));
	ck_assert_ptr_nonnull(CMSG_FIRSTHDR(&message));
	memcpy(&memory, control + CMSG_LEN(0), sizeof(memory));
	return memory;
}

START_TEST(a_client_cannot_resize_the_memory)
{
	int fd, memory;

	start_daemon(UNIX, NULL);
	fd = raw_connect();
	memory = open_for_memory(fd);
	raw_send(fd, WEIR_WIRE_SHARE, 0, NULL, 0);
	ck_assert(ftruncate(memory, 0) < 0 && errno == EPERM);
	ck_assert(ftruncate(memory, 1 << 30) < 0 && errno == EPERM);
	ck_assert(fcntl(memory, F_ADD_SEALS, F_SEAL_WRITE) < 0 && errno == EPERM);
	close(memory);
	close(fd);
}
END_TEST

struct vandal {
	struct test_random random;
	struct weir_device *device;
	struct weir_wire_shared *shared;
};

/* Near what is being read, where it does the most harm.  It races with this process's link too. */
static __attribute__((no_sanitize("thread"))) void scribble_once(struct vandal *vandal)
{
	struct weir_wire_ring *ring = test_random_below(&vandal->random, 4) ?
					      &vandal->shared->requests :
					      &vandal->shared->replies;
	const uint32_t noise = test_random_next(&vandal->random);
	const uint32_t near = (ring->taken + noise % 256) % WEIR_WIRE_RING_SIZE;

	switch (test_random_below(&vandal->random, 40)) {
	case 0:
		ring->written += noise >> noise % 32;
		break;
	case 1:
		ring->taken -= noise >> noise % 32;
		break;
	case 2:
		ring->reader_sleeps = ring->writer_sleeps = noise % 2;
		break;
	case 3:
		madvise(vandal->shared, sizeof(*vandal->shared), MADV_REMOVE);
		break;
	default:
		ring->bytes[near] = (char)(noise >> 24);
	}
}

static int scribble(void *argument)
{
	struct vandal *vandal = argument;
	const int64_t deadline = deadline_after(50 * MSEC);

	while (now_ns() < deadline && weir_device_status(vandal->device) == 0) {
		scribble_once(vandal);
		if (test_random_below(&vandal->random, 8) == 0)
			sleep_ns(10 * USEC);
	}
	/* It may have swallowed a frame, for which its own work would wait for ever. */
	weir_device_abort(vandal->device);
	return 0;
}

static void work_until_it_fails(struct weir_device *victim)
{
	static uint8_t memory[WEIR_WIRE_MAX_DATA];
	struct weir_stream *own = weir_stream_current(victim);
	int r = 0;

	for (size_t size = 1; r == 0; size = size * 7 % sizeof(memory)) {
		struct weir_buffer *buffer;

		r = weir_buffer_create(victim, size, size % 4 == 1 ? WEIR_BUFFER_MAPPABLE : 0,
				       &buffer);
		if (r == 0)
			r = weir_stream_write(own, buffer, 0, memory, size) ?:
				    weir_buffer_read(buffer, 0, memory, size);
		weir_buffer_unref(buffer);
	}
}

START_TEST(a_client_that_scribbles_harms_only_its_own_session)
{
	struct test_random seeds = { test_seed() };
	struct weir_buffer *kept;

	start_daemon(UNIX, "--max-memory", "64M", NULL);
	connect_to(start_proxy(0), "cpu", NULL);
	kept = filled_buffer(7, LARGE);
	for (int i = 0; i < 100; i++) {
		struct vandal vandal = { .random = { test_random_next(&seeds) } };
		struct task *task;

		assert_ok(weir_device_open(name_at(daemon_address, "cpu"), &vandal.device));
		vandal.shared = find_link_memory();
		task = start_task(scribble, &vandal);
		work_until_it_fails(vandal.device);
		finish_task(task);
		weir_device_unref(vandal.device);
		assert_eventually(!find_link_memory());
	}
	assert_buffer_filled(kept, 7);
	assert_eventually(find_workers(NULL) == 1);
	ck_assert(daemon_has_logged("counts in the shared memory are damaged"));
	ck_assert(!daemon_has_logged("crashed"));
}
END_TEST

void add_shared_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "shared");

	tcase_add_test(tcase, work_and_data_go_through_shared_memory);
	tcase_add_test(tcase, a_forwarded_socket_carries_the_data_and_says_so);
	tcase_add_loop_test(tcase, buffers_can_be_mapped, 0, 2);
	tcase_add_test(tcase, a_stream_that_holds_the_areas_stops_no_other);
	tcase_add_test(tcase, a_client_cannot_resize_the_memory);
	tcase_add_test(tcase, a_client_that_scribbles_harms_only_its_own_session);
}
