// SPDX-License-Identifier: MIT
/* The public calls of a device, and the variables that bear on opening one. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/list.h"
#include "lib/base/log.h"
#include "lib/base/sized.h"
#include "lib/debug/debug.h"
#include "lib/io/file.h"
#include "lib/sched/device.h"
#include "lib/sched/process.h"
#include "lib/share/node.h"

static const struct {
	const char *word;
	uint32_t flags;
} debug_words[] = {
	{ "staged", DEBUG_STAGED },
	{ "no-uring", DEBUG_NO_URING },
	{ "no-timestamps", DEBUG_NO_TIMESTAMPS },
	{ "lazy", DEBUG_LAZY },
	{ "check", DEBUG_CHECK },
	{ "check-fatal", DEBUG_CHECK | DEBUG_FATAL },
};

static uint32_t debug_flag(const char *word, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(debug_words); i++) {
		if (strlen(debug_words[i].word) == length &&
		    !memcmp(debug_words[i].word, word, length))
			return debug_words[i].flags;
	}
	log_warn("WEIR_DEBUG: ignoring the unknown word '%.*s'", (int)min_u64(length, 64), word);
	return 0;
}

static uint32_t read_debug_flags(void)
{
	const char *list = secure_getenv("WEIR_DEBUG");
	uint32_t flags = 0;

	while (list && *(list += strspn(list, ", "))) {
		size_t length = strcspn(list, ", ");

		flags |= debug_flag(list, length);
		list += length;
	}
	return flags;
}

static const char *default_name(void)
{
	const char *name = secure_getenv("WEIR_DEVICE");

	return name && *name ? name : DEFAULT_DEVICE;
}

static int read_opts(struct weir_device_opts *opts, const struct weir_device_opts *theirs)
{
	int r = sized_read(opts, sizeof(*opts), theirs, "open");

	if (r < 0)
		return r;
	if (opts->flags & ~(uint64_t)WEIR_DEVICE_ROBUST)
		return fail(-EINVAL, "open: unknown flags %#" PRIx64, opts->flags);
	if (opts->connect_timeout_ns < 0 || opts->silence_timeout_ns < 0)
		return fail(-EINVAL, "open: a timeout is negative");
	return 0;
}

static void probe_uring(struct weir_device *device)
{
	if (device->debug & DEBUG_NO_URING)
		device_fall_back(device, WEIR_FALLBACK_NO_URING, "WEIR_DEBUG=no-uring");
	else if (io_probe_uring() < 0)
		device_fall_back(device, WEIR_FALLBACK_NO_URING, error_text());
}

static int open_named(const char *name, const struct weir_device_opts *opts,
		      struct weir_device **out)
{
	const struct weir_device_info *info;
	const struct driver *driver;
	int r = drivers_find(name, &driver);
	int64_t start = now_ns();

	if (r < 0)
		return r;
	process_init();
	r = device_open(driver, name, opts, debug_enable(read_debug_flags()), out);
	if (r < 0)
		return r;
	probe_uring(*out);
	debug_device_opened(*out);
	debug_span(start, "open device", NULL);
	info = &(*out)->info;
	log_info("%s: opened %s (%s)", info->name, info->model, info->driver);
	return 0;
}

int weir_device_open_with(const char *name, const struct weir_device_opts *their_opts,
			  struct weir_device **out)
{
	struct weir_node_info node;
	struct weir_device_opts opts;
	struct saved_error before;
	int r = clear_out(out, NULL, "open") ?: read_opts(&opts, their_opts);

	if (r < 0)
		return r;
	error_save(&before);
	if (!name)
		name = default_name();
	if (*name == '/') {
		r = node_resolve(name, &node);
		if (r < 0)
			return r;
		name = node.device;
	}
	return error_restore(&before, open_named(name, &opts, out));
}

int weir_device_open(const char *name, struct weir_device **out)
{
	return weir_device_open_with(name, NULL, out);
}

int weir_device_list(device_list_fn *fn, void *user)
{
	struct saved_error before;

	if (!fn)
		return fail(-EINVAL, "list devices: the function is NULL");
	error_save(&before);
	return error_restore(&before, drivers_list_devices(fn, user));
}

struct weir_device *weir_device_ref(struct weir_device *device)
{
	if (!device)
		return NULL;
	device_ref(device);
	device_count_handle(device, &sched_of(device)->leak, &device->label, true);
	return device;
}

void weir_device_unref(struct weir_device *device)
{
	const int64_t start = now_ns();

	if (!device || device_inherited(device))
		return;
	device_count_handle(device, &sched_of(device)->leak, &device->label, false);
	device_unref(device, true);
	debug_span_if_slow(start, "release device");
}

void weir_device_abort(struct weir_device *device)
{
	if (!device || device_inherited(device))
		return;
	/* A thread that this frees may release the last handle. */
	device_get(device);
	device_abort(device, "the device was aborted", INT64_MAX);
	device_put(device);
}

const char *weir_device_name(const struct weir_device *device)
{
	return device ? device->info.name : "";
}

int weir_device_status(struct weir_device *device)
{
	return device_check_alive(device, "status");
}

const char *weir_device_fallback(struct weir_device *device, enum weir_fallback fallback)
{
	if (!device || (unsigned int)fallback >= N_FALLBACKS)
		return NULL;
	return device->fallbacks[fallback];
}

int weir_device_query(struct weir_device *device, struct weir_device_info *info)
{
	int r = device_check(device, "query");

	if (r < 0)
		return r;
	return sized_write(info, &device->info, sizeof(*info), "query");
}

int weir_device_query_matrix(struct weir_device *device, uint32_t index,
			     struct weir_matrix_shape *shape)
{
	static const char call[] = "query matrix";
	int r = device_check(device, call);

	if (r < 0)
		return r;
	if (index >= device->info.n_matrix_shapes)
		return fail(-ERANGE, "%s: the index is %u, but %s has %u shapes", call, index,
			    device->info.name, device->info.n_matrix_shapes);
	return sized_write(shape, &device->matrix_shapes[index], sizeof(*shape), call);
}

int weir_device_memory(struct weir_device *device, struct weir_memory_info *info)
{
	struct weir_memory_info ours = { 0 };
	int r = device_check(device, "memory") ?: device->driver->memory(device, &ours);

	if (r < 0)
		return r;
	ours.buffers = device->n_buffers;
	ours.used = device->buffer_bytes;
	return sized_write(info, &ours, sizeof(ours), "memory");
}
