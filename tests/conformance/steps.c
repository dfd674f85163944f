// SPDX-License-Identifier: MIT
/* Steps that many conformance tests share, such as holding a stream. */
#include <poll.h>

#include "tests/conformance/conformance.h"

struct weir_fence *hold(struct weir_stream *held)
{
	struct weir_fence *gate = new_fence();

	assert_ok(weir_stream_wait(held, gate));
	return gate;
}

void let_go(struct weir_fence *gate)
{
	assert_ok(weir_fence_signal(gate, 0));
}

void assert_held(struct weir_stream *held)
{
	struct weir_fence *fence = record(held);
	struct weir_stream *other = new_stream();

	assert_ok(weir_stream_flush(held));
	assert_ok(weir_stream_fill(other, new_buffer(SMALL), 0, 1, SMALL));
	assert_ends(record(other), 0);
	assert_status(weir_fence_wait(fence, MSEC), -ETIMEDOUT);
}

void assert_works(struct weir_stream *working)
{
	struct weir_buffer *first = new_buffer(SMALL), *second = new_buffer(SMALL);
	uint8_t *data = random_bytes(SMALL), *result = filled_bytes(0, SMALL);

	assert_ok(weir_stream_write(working, first, 0, data, SMALL));
	assert_ok(weir_stream_copy(working, second, 0, first, 0, SMALL));
	assert_ok(weir_stream_read(working, second, 0, result, SMALL));
	assert_ok(weir_stream_sync(working));
	assert_bytes(result, data, SMALL);
}

static struct affine_params transform_params(uint64_t size)
{
	return (struct affine_params){ size / sizeof(uint32_t), 3, 0x01020304 };
}

void transform(struct weir_stream *on, struct weir_buffer *dst, struct weir_buffer *src)
{
	uint64_t size = weir_buffer_size(src);

	if (has(WEIR_FEATURE_KERNELS))
		assert_ok(affine_launch(on, affine_kernel(), whole(dst), whole(src),
					transform_params(size)));
	else
		assert_ok(weir_stream_copy(on, dst, 0, src, 0, size));
}

void *transformed(const void *data, size_t size)
{
	void *result = memcpy(filled_bytes(0, size), data, size);

	if (has(WEIR_FEATURE_KERNELS))
		affine_on_host(result, data, transform_params(size));
	return result;
}

void *contents(struct weir_buffer *buffer)
{
	size_t size = weir_buffer_size(buffer);
	void *data = filled_bytes(0xdb, size);

	assert_ok(weir_buffer_read(buffer, 0, data, size));
	return data;
}

struct weir_stream_info query(struct weir_stream *queried)
{
	struct weir_stream_info state = { .size = sizeof(state) };

	assert_ok(weir_stream_query(queried, &state));
	return state;
}

struct weir_memory_info memory_info(void)
{
	struct weir_memory_info memory = { .size = sizeof(memory) };

	assert_ok(weir_device_memory(device, &memory));
	return memory;
}

bool is_readable(int fd, int64_t timeout_ns)
{
	struct pollfd polled = { .fd = fd, .events = POLLIN };

	assert_sys(TEMP_FAILURE_RETRY(poll(&polled, 1, (int)(timeout_ns / MSEC))));
	return polled.revents & POLLIN;
}

void sleep_ns(int64_t ns)
{
	struct timespec left = { ns / SEC, ns % SEC };

	assert_sys(TEMP_FAILURE_RETRY(nanosleep(&left, &left)));
}

static int run_probe(void *user, int status)
{
	struct probe *self = user;
	int result = self->result;
	bool blocks = self->blocks;

	self->status = status;
	self->thread = pthread_self();
	self->calls++;
	assert_sys(sem_post(&self->entered));
	if (blocks)
		assert_sys(sem_wait(&self->released));
	return result;
}

/* Probes are static: a callback that was abandoned while blocked may outlive its test. */
static struct probe *queue_probe(struct weir_stream *on, int result, bool blocks)
{
	static struct probe probes[256];
	static atomic_size_t n_probes;
	size_t index = n_probes++;
	struct probe *self;

	ck_assert_uint_lt(index, ARRAY_SIZE(probes));
	self = &probes[index];
	self->result = result;
	self->blocks = blocks;
	assert_sys(sem_init(&self->entered, 0, 0));
	assert_sys(sem_init(&self->released, 0, 0));
	assert_ok(weir_stream_call(on, run_probe, self));
	return self;
}

struct probe *probe(struct weir_stream *on, int result)
{
	return queue_probe(on, result, false);
}

void await_call(struct probe *awaited)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += TEST_PATIENCE / SEC;
	assert_sys(TEMP_FAILURE_RETRY(sem_timedwait(&awaited->entered, &deadline)));
}

struct probe *block(struct weir_stream *on)
{
	struct probe *blocked = queue_probe(on, 0, true);

	assert_ok(weir_stream_flush(on));
	await_call(blocked);
	return blocked;
}

void unblock(struct probe *blocked)
{
	assert_sys(sem_post(&blocked->released));
}

static void *run_task(void *argument)
{
	struct task *task = argument;

	task->result = task->fn(task->argument);
	task->done = true;
	return NULL;
}

struct task *start_task(int (*fn)(void *argument), void *argument)
{
	struct task *task = filled_bytes(0, sizeof(*task));

	task->fn = fn;
	task->argument = argument;
	ck_assert_int_eq(pthread_create(&task->thread, NULL, run_task, task), 0);
	return task;
}

int finish_task(struct task *task)
{
	ck_assert_int_eq(pthread_join(task->thread, NULL), 0);
	return task->result;
}

int sync_task(void *synced)
{
	return weir_stream_sync(synced);
}

int wait_task(void *fence)
{
	return weir_fence_wait(fence, WEIR_FOREVER);
}
