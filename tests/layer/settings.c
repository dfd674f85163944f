/* SPDX-License-Identifier: MIT */
/* How tests steer the layer, and how it answers. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

struct board board = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
};

static const struct {
	const char *name;
	uint64_t *value;
	uint64_t initial;
} settings[] = {
	/* These four strike once, at the Nth such call from now. */
	{ "fail-call", &board.settings.fail_call, 0 }, /* any call runs out of memory */
	{ "lose-at-submit", &board.settings.lose_at_submit, 0 },
	{ "lose-at-wait", &board.settings.lose_at_wait, 0 },
	{ "drop-submit", &board.settings.drop_submit, 0 }, /* not run: see enum on_hang */
	/* Wrong results with no error.  A copy of at least so many bytes leaves out its last. */
	{ "short-copies", &board.settings.short_copies, 0 },
	/* A launch of at least so many workgroups along x leaves out the last of those. */
	{ "short-launches", &board.settings.short_launches, 0 },
	/* No submission starts: left on, the device never finishes. */
	{ "paused", &board.settings.paused, 0 },
	/* Creating or destroying a pipeline, or memory of 16 MiB or more, does not return. */
	{ "stalled", &board.settings.stalled, 0 },
	{ "stall-ms", &board.settings.stall_ms, 0 }, /* or each takes so long */
	/* With several queues, how long a submission waits to be overtaken. */
	{ "hold-us", &board.settings.hold_us, 200 },
	/* Time added to each workgroup.  The watchdog sees this alone, so load cannot trip it. */
	{ "group-us", &board.settings.group_us, 0 },
	/* The same for each submission. */
	{ "submit-us", &board.settings.submit_us, 0 },
	/* Reading a semaphore's counter takes until all that is submitted has ended. */
	{ "slow-counter", &board.settings.slow_counter, 0 },
	/* A fence's time is so much too early, as in a time namespace. */
	{ "fence-early-us", &board.settings.fence_early_us, 0 },
	/* The export of a fence fails, or is not offered. */
	{ "no-descriptors", &board.settings.no_descriptors, 0 },
	{ "no-sync-files", &board.settings.no_sync_files, 0 },
	/* From a device's first timestamp until its clock wraps. */
	{ "wrap-us", &board.settings.wrap_us, 100 },
	/* The clock's true rate, against the one that the device advertises. */
	{ "clock-percent", &board.settings.clock_percent, 100 },
	/* Shrinks every heap to so many bytes, but not the largest allocation advertised. */
	{ "heap-size", &board.settings.heap_size, 0 },
	/* The profile is a GPU that will not open, listed after the unchanged real device. */
	{ "broken-gpu", &board.settings.broken_gpu, 0 },
	{ "no-timelines", &board.settings.no_timelines, 0 },
	/* Offer VK_EXT_physical_device_drm and VK_EXT_pci_bus_info, with these numbers. */
	{ "render-minor", &board.settings.render_minor, 0 },
	{ "pci-bus", &board.settings.pci_bus, 0 },
	{ "pci-id", &board.settings.pci_id, 0 }, /* the vendor, then 16 bits for the device */
	/* Offer VK_KHR_pipeline_executable_properties, in one of the styles of statistics.c. */
	{ "statistics", &board.settings.statistics, 0 },
};

void violation(const char *format, ...)
{
	va_list args;

	fputs("board layer: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

void *must_grow(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count ?: 1, size);
	if (!array)
		violation("out of memory");
	return array;
}

static void set(const char *name, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!strcmp(settings[i].name, name)) {
			*settings[i].value = value;
			return;
		}
	}
	violation("no setting is called '%s'", name);
}

static void parse(const char *description)
{
	char text[256], *rest = text, *item;

	if (snprintf(text, sizeof(text), "%s", description) >= (int)sizeof(text))
		violation("'%s' is too long", description);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		*settings[i].value = settings[i].initial;

	board.profile = profile_find(strsep(&rest, ","));
	while ((item = strsep(&rest, ","))) {
		const char *name = strsep(&item, "=");
		char *end = NULL;
		uint64_t value = item ? strtoull(item, &end, 0) : 0;

		if (end == item || *end)
			violation("'%s' needs a number", name);
		set(name, value);
	}
}

static void read_environment(void)
{
	if (!board.profile)
		parse(getenv("WEIR_BOARD") ?: "");
}

const struct profile *current_profile(void)
{
	LOCKED_SCOPE();

	read_environment();
	return board.profile;
}

void board_select(const char *description)
{
	LOCKED_SCOPE();

	parse(description);
	pthread_cond_broadcast(&board.changed);
}

void board_set(const char *setting, uint64_t value)
{
	LOCKED_SCOPE();

	read_environment();
	set(setting, value);
	pthread_cond_broadcast(&board.changed);
}

struct board_counters board_count(void)
{
	LOCKED_SCOPE();

	return board.counters;
}

bool fault_due(uint64_t *setting)
{
	if (!*setting || --*setting)
		return false;
	board.counters.faults++;
	return true;
}

void stall(void)
{
	LOCKED_SCOPE();

	board.counters.stalls += board.settings.stalled;
	for (int64_t end = deadline_after((int64_t)board.settings.stall_ms * MSEC); now_ns() < end;)
		await_change(end);
	while (board.settings.stalled)
		await_change(INT64_MAX);
}

bool call_fails(const char *name)
{
	LOCKED_SCOPE();

	board.counters.calls++;
	if (!fault_due(&board.settings.fail_call))
		return false;
	board.counters.failed_call = name;
	return true;
}
