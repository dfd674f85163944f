// SPDX-License-Identifier: MIT
/* Makes the devices and objects of a conformance test, and releases them after it. */
#include "tests/conformance/conformance.h"

enum kind {
	DEVICE,
	STREAM,
	BUFFER,
	KERNEL,
	TIMER,
	GRAPH,
	FENCE,
	MEMORY,
	N_KINDS
};

struct kept {
	struct kept *next;
	void *object;
};

struct weir_device *device;
struct weir_device_info info;
struct weir_stream *stream;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept *kept[N_KINDS];
static struct weir_kernel *affine;

static void *keep(enum kind kind, void *object)
{
	struct kept *entry = malloc(sizeof(*entry));

	ck_assert(entry && object);
	pthread_mutex_lock(&lock);
	*entry = (struct kept){ kept[kind], object };
	kept[kind] = entry;
	pthread_mutex_unlock(&lock);
	return object;
}

static void release(enum kind kind, void *object)
{
	switch (kind) {
	case DEVICE:
		return weir_device_unref(object);
	case STREAM:
		return weir_stream_unref(object);
	case BUFFER:
		return weir_buffer_unref(object);
	case KERNEL:
		return weir_kernel_unref(object);
	case TIMER:
		return weir_timer_unref(object);
	case GRAPH:
		return weir_graph_unref(object);
	case FENCE:
		return weir_fence_unref(object);
	default:
		return free(object);
	}
}

/* Devices go first, so that every test shows that objects hold what they depend on. */
static void release_before(enum kind end)
{
	for (enum kind kind = DEVICE; kind < end; kind++) {
		while (kept[kind]) {
			struct kept *entry = kept[kind];

			kept[kind] = entry->next;
			release(kind, entry->object);
			free(entry);
		}
	}
	device = NULL;
	stream = NULL;
	affine = NULL;
}

void release_objects(void)
{
	release_before(FENCE);
}

void release_all(void)
{
	release_before(N_KINDS);
}

void open_device(void)
{
	device = new_device(NULL);
	info = test_device_info(device);
	stream = new_stream();
}

/* Every test would repeat the same warnings about fallbacks.  Other messages must be seen. */
static void open_device_quietly(void)
{
	if (!getenv("WEIR_LOG"))
		test_log_capture();
	open_device();
	weir_log_set_handler(NULL, NULL);
}

TCase *bare_case(Suite *suite, const char *name, const char *tags)
{
	TCase *tcase = test_case(suite, name, tags);

	tcase_add_checked_fixture(tcase, NULL, release_all);
	return tcase;
}

TCase *device_case(Suite *suite, const char *name, const char *tags)
{
	TCase *tcase = bare_case(suite, name, tags);

	tcase_add_checked_fixture(tcase, open_device_quietly, NULL);
	return tcase;
}

struct weir_device *new_device(const char *name)
{
	struct weir_device *opened;

	assert_ok(weir_device_open(name, &opened));
	return keep(DEVICE, opened);
}

struct weir_stream *new_stream_on(struct weir_device *owner, uint32_t flags)
{
	struct weir_stream *created;

	assert_ok(weir_stream_create(owner, flags, &created));
	return keep(STREAM, created);
}

struct weir_stream *new_stream(void)
{
	return new_stream_on(device, 0);
}

struct weir_buffer *new_buffer_on(struct weir_device *owner, uint64_t size, uint32_t flags)
{
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_create(owner, size, flags, &buffer));
	return keep(BUFFER, buffer);
}

struct weir_buffer *adopt_buffer(struct weir_buffer *buffer)
{
	return keep(BUFFER, buffer);
}

struct weir_buffer *new_buffer(uint64_t size)
{
	return new_buffer_on(device, size, 0);
}

struct weir_buffer *buffer_of(const void *data, size_t size)
{
	struct weir_buffer *buffer = new_buffer(size);

	assert_ok(weir_buffer_write(buffer, 0, data, size));
	return buffer;
}

struct weir_buffer *filled_buffer(uint8_t value, size_t size)
{
	return buffer_of(filled_bytes(value, size), size);
}

struct weir_buffer *mapped_buffer(size_t size, uint8_t **memory)
{
	struct weir_buffer *buffer = new_buffer_on(device, size, WEIR_BUFFER_MAPPABLE);
	void *mapping = STALE;
	int r = weir_buffer_map(buffer, &mapping);

	*memory = mapping;
	if (r == -EOPNOTSUPP && has(WEIR_FEATURE_REMOTE)) {
		ck_assert_ptr_null(mapping);
		return NULL;
	}
	assert_ok(r);
	return buffer;
}

struct weir_kernel *new_kernel(const void *spirv, size_t size, const struct weir_kernel_opts *opts)
{
	struct weir_kernel *kernel;

	assert_ok(weir_kernel_create(device, spirv, size, opts, &kernel));
	return keep(KERNEL, kernel);
}

struct weir_kernel *affine_kernel(void)
{
	if (!affine)
		affine = keep(KERNEL, affine_create(device));
	return affine;
}

struct weir_timer *new_timer(enum weir_clock clock)
{
	struct weir_timer *timer;

	assert_ok(weir_timer_create(device, clock, &timer));
	return keep(TIMER, timer);
}

struct weir_graph *end_capture(struct weir_stream *captured)
{
	struct weir_graph *graph;

	assert_ok(weir_stream_capture_end(captured, &graph));
	return keep(GRAPH, graph);
}

struct weir_fence *new_fence(void)
{
	struct weir_fence *fence;

	assert_ok(weir_fence_create(&fence));
	return keep(FENCE, fence);
}

struct weir_fence *record(struct weir_stream *recorded)
{
	struct weir_fence *fence;

	assert_ok(weir_stream_record(recorded, &fence));
	return keep(FENCE, fence);
}

void *random_bytes(size_t size)
{
	static atomic_uint calls;

	return keep(MEMORY, test_random_bytes(test_seed() + ((uint64_t)calls++ << 32), size));
}

void *filled_bytes(uint8_t value, size_t size)
{
	return memset(keep(MEMORY, malloc(size ? size : 1)), value, size);
}
