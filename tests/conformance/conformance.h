/* SPDX-License-Identifier: MIT */
/*
 * Holds weir.h to account on $WEIR_DEVICE, under $WEIR_DEBUG.
 *
 * A test asks the device for its limits, proves order with fences and callbacks
 * rather than with time, and flushes what it expects to run unwaited.  It is a
 * correctly synchronized program unless its case is tagged "misuse".
 */
#ifndef WEIR_TESTS_CONFORMANCE_H
#define WEIR_TESTS_CONFORMANCE_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/conformance/affine.h"

#define SMALL ((size_t)4096)
/* Several staging pieces, and a multiple of little more than a word. */
#define LARGE ((size_t)(3 * MiB + 12))

/* Not NULL, for an @out that a refusal must clear. */
#define STALE ((void *)&device)

void add_borrow_tests(Suite *suite);
void add_buffer_tests(Suite *suite);
void add_callback_tests(Suite *suite);
void add_copy_2d_tests(Suite *suite);
void add_current_tests(Suite *suite);
void add_device_tests(Suite *suite);
void add_failure_tests(Suite *suite);
void add_fence_tests(Suite *suite);
void add_file_tests(Suite *suite);
void add_graph_tests(Suite *suite);
void add_indirect_tests(Suite *suite);
void add_kernel_tests(Suite *suite);
void add_label_tests(Suite *suite);
void add_launch_tests(Suite *suite);
void add_lifetime_tests(Suite *suite);
void add_log_tests(Suite *suite);
void add_many_tests(Suite *suite);
void add_process_tests(Suite *suite);
void add_random_tests(Suite *suite);
void add_sharing_tests(Suite *suite);
void add_slot_tests(Suite *suite);
void add_stream_tests(Suite *suite);
void add_timer_tests(Suite *suite);
void add_wrap_tests(Suite *suite);

/* fixture.c: what it makes is released when the test ends. */

extern struct weir_device *device;
extern struct weir_device_info info;
extern struct weir_stream *stream;

/* A case whose tests start with the three above, and one whose tests start with nothing. */
TCase *device_case(Suite *suite, const char *name, const char *tags);
TCase *bare_case(Suite *suite, const char *name, const char *tags);
void open_device(void);
/* Releases every object but the fences, which makes it the device's last release. */
void release_objects(void);
void release_all(void);

struct weir_device *new_device(const char *name);
struct weir_stream *new_stream(void);
struct weir_stream *new_stream_on(struct weir_device *owner, uint32_t flags);
/* Takes the caller's reference over. */
struct weir_buffer *adopt_buffer(struct weir_buffer *buffer);
struct weir_buffer *new_buffer(uint64_t size);
struct weir_buffer *new_buffer_on(struct weir_device *owner, uint64_t size, uint32_t flags);
struct weir_buffer *buffer_of(const void *data, size_t size);
struct weir_buffer *filled_buffer(uint8_t value, size_t size);
/* NULL where the device is remote and cannot map. */
struct weir_buffer *mapped_buffer(size_t size, uint8_t **memory);
struct weir_kernel *new_kernel(const void *spirv, size_t size, const struct weir_kernel_opts *opts);
struct weir_kernel *affine_kernel(void);
struct weir_timer *new_timer(enum weir_clock clock);
struct weir_graph *end_capture(struct weir_stream *captured);
struct weir_fence *new_fence(void);
struct weir_fence *record(struct weir_stream *recorded);
/* Different ones on each call. */
void *random_bytes(size_t size);
void *filled_bytes(uint8_t value, size_t size);

/* steps.c */

static inline bool has(enum weir_feature feature)
{
	return info.features & feature;
}

static inline struct weir_slice whole(struct weir_buffer *buffer)
{
	return (struct weir_slice){ buffer, 0, WEIR_WHOLE };
}

/* Makes @held wait for the host, and returns the fence that lets it go. */
struct weir_fence *hold(struct weir_stream *held);
void let_go(struct weir_fence *gate);
/* Gives @held every chance to run what it must not, and checks that it is still waiting. */
void assert_held(struct weir_stream *held);
/* A write, device work and a read go through @working. */
void assert_works(struct weir_stream *working);

/* Work on the device from all of @src to @dst: a kernel, or a copy where there are none. */
void transform(struct weir_stream *on, struct weir_buffer *dst, struct weir_buffer *src);
/* What transform() makes of @data. */
void *transformed(const void *data, size_t size);

/* All of @buffer, by a blocking read. */
void *contents(struct weir_buffer *buffer);
struct weir_stream_info query(struct weir_stream *queried);
struct weir_memory_info memory_info(void);
bool is_readable(int fd, int64_t timeout_ns);
void sleep_ns(int64_t ns);

#define assert_buffer(buffer, expected) \
	assert_bytes(contents(buffer), expected, weir_buffer_size(buffer))
#define assert_buffer_filled(buffer, value) \
	assert_filled(contents(buffer), value, weir_buffer_size(buffer))
#define assert_pending(fence) assert_status(weir_fence_wait(fence, 0), -ETIMEDOUT)
#define assert_ends(fence, status) assert_status(weir_fence_wait(fence, TEST_PATIENCE), status)
/* For the few things that nothing can wait on. */
#define assert_eventually(condition)                                                   \
	for (int64_t give_up = now_ns() + TEST_PATIENCE; !(condition); sleep_ns(MSEC)) \
	ck_assert_msg(now_ns() < give_up, "never true: %s", #condition)

/* A callback that notes how it was called. */
struct probe {
	atomic_int calls;
	int status;
	pthread_t thread;
	int result;
	bool blocks;
	sem_t entered, released;
};

/* Queues one that returns @result. */
struct probe *probe(struct weir_stream *on, int result);
/* Queues one that stays until unblock(), and waits until it runs. */
struct probe *block(struct weir_stream *on);
void unblock(struct probe *blocked);
void await_call(struct probe *awaited);

#define assert_called(called, with)                    \
	do {                                           \
		ck_assert_int_eq((called)->calls, 1);  \
		assert_status((called)->status, with); \
	} while (0)

/* A call on another thread. */
struct task {
	pthread_t thread;
	int (*fn)(void *argument);
	void *argument;
	int result;
	atomic_bool done;
};

struct task *start_task(int (*fn)(void *argument), void *argument);
int finish_task(struct task *task);
/* Tasks that take a stream, and a fence. */
int sync_task(void *synced);
int wait_task(void *fence);

#endif
