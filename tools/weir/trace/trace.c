// SPDX-License-Identifier: MIT
/* weir trace: where the time went. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/text.h"
#include "tools/weir/trace/trace.h"

#define MAX_ROWS 10
#define MAX_TIME_NS 1e18

struct times {
	double busy, waiting, overlapped;
};

static struct quantity format_ns(double ns)
{
	return ns > 0 ? format_ms(ns / 1e6) : (struct quantity){ "-" };
}

static double length(int64_t start, int64_t end)
{
	return end > start ? (double)(end - start) : 0;
}

/*
 * Fills in each track's @times, and returns the time in which any stream worked.  The spans come
 * by their starts.  "alone" is the tail of the one that ends last so far, which no other has
 * overlapped yet; all earlier work is already accounted for.
 */
static double add_up(const struct trace *trace, struct times *times)
{
	struct span alone = { 0 };
	double worked = 0;

	for (const struct span *span = trace->spans; span < trace->spans + trace->n_spans; span++) {
		struct times *own = &times[span->track];
		int64_t shared_end = span->end < alone.end ? span->end : alone.end;

		if (span->category == CATEGORY_WAIT)
			own->waiting += length(span->start, span->end);
		else
			own->busy += length(span->start, span->end);
		if (!categories[span->category].is_work)
			continue;
		if (alone.start < span->start)
			alone.start = span->start;
		own->overlapped += length(span->start, shared_end);
		times[alone.track].overlapped += length(alone.start, shared_end);
		if (alone.start < shared_end)
			alone.start = shared_end;
		if (span->end > alone.end) {
			worked += length(alone.start, span->end);
			alone.end = span->end;
			alone.track = span->track;
		}
	}
	return worked;
}

static void print_streams(const struct trace *trace)
{
	struct times *times = allocate(trace->n_tracks * sizeof(*times));
	double whole = length(trace->start, trace->end), worked = add_up(trace, times);

	print_line("%s from first to last, %.0f%% of it with work running", format_ns(whole).text,
		   100 * worked / whole);
	putchar('\n');
	print_line("%11s %11s %11s  %s", "busy", "waiting", "overlapped", "stream");
	for (size_t i = 0; i < trace->n_tracks; i++) {
		if (times[i].busy > 0 || times[i].waiting > 0)
			print_line("%11s %11s %11s  %s (%s)", format_ns(times[i].busy).text,
				   format_ns(times[i].waiting).text,
				   format_ns(times[i].overlapped).text, trace->tracks[i].name,
				   trace->tracks[i].device);
	}
	free(times);
}

static int by_cost(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return (a->total < b->total) - (a->total > b->total);
}

/* @names are of a @kind, such as kernels, and @counted is what their spans are. */
static void print_costliest(const struct name *names, size_t n_names, const char *counted,
			    const char *kind)
{
	struct name *rows = allocate(n_names * sizeof(*rows));
	size_t count = 0;

	for (size_t i = 0; i < n_names; i++) {
		if (names[i].launches)
			rows[count++] = names[i];
	}
	qsort(rows, count, sizeof(*rows), by_cost);
	if (count) {
		putchar('\n');
		print_line("%11s %11s %11s %9s  %-6s  %s", "total", "mean", "longest", counted,
			   "clock", kind);
	}
	for (const struct name *k = rows; k < rows + count && k < rows + MAX_ROWS; k++)
		print_line("%11s %11s %11s %9" PRIu64 "  %-6s  %s", format_ns(k->total).text,
			   format_ns(k->total / (double)k->launches).text,
			   format_ns(k->longest).text, k->launches,
			   k->host_timed ? "host" : "device", k->text);
	if (count > MAX_ROWS)
		print_line("and %zu cheaper %ss", count - MAX_ROWS, kind);
	free(rows);
}

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The value of the option @name, just returned, in nanoseconds. */
static int64_t option_time(const char *name)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 }, { "us", USEC }, { "\u00b5s", USEC }, { "ms", MSEC }, { "s", SEC }
	};
	char *unit;
	const double number = strtod(optarg, &unit);
	const bool is_number = unit != optarg &&
			       (isdigit((unsigned char)*optarg) || *optarg == '.');

	unit += strspn(unit, " ");
	if (is_number && number == 0 && !*unit)
		return 0;
	for (size_t i = 0; is_number && i < ARRAY_SIZE(units); i++) {
		if (!strcmp(unit, units[i].name))
			return llround(fmin(number * units[i].ns, MAX_TIME_NS));
	}
	usage_error("%s takes a time in ns, us, ms or s, such as 1.5ms, not '%s'", name, optarg);
}

static int run(int argc, char **argv)
{
	enum {
		OPTION_SVG = OPTION_LONG,
		OPTION_FROM,
		OPTION_TO
	};
	static const struct option options[] = {
		{ "svg", required_argument, NULL, OPTION_SVG },
		{ "from", required_argument, NULL, OPTION_FROM },
		{ "to", required_argument, NULL, OPTION_TO },
		COMMON_OPTIONS,
	};
	const char *path, *svg = NULL;
	struct range range = { 0, INT64_MAX };
	struct trace trace;
	int option, r;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == OPTION_SVG)
			svg = optarg;
		else if (option == OPTION_FROM)
			range.from = option_time("--from");
		else
			range.to = option_time("--to");
	}
	path = operand(argc, argv, 1);
	if (!path)
		usage_error("a trace is needed; run a program with WEIR_TRACE=FILE to get one");
	if (!svg && (range.from || range.to != INT64_MAX))
		usage_error("--from and --to choose what --svg draws, so they need it");
	if (range.from >= range.to)
		usage_error("--to must be later than --from");
	if (svg && same_file(path, svg))
		usage_error("--svg would overwrite the trace");

	r = trace_read(path, &trace);
	if (r == 0 && svg)
		r = trace_draw(&trace, range, svg);
	if (r == 0) {
		print_streams(&trace);
		print_costliest(trace.names, trace.n_names, "launches", "kernel");
		print_costliest(trace.notes, trace.n_notes, "spans", "note");
		print_costliest(trace.host_names, trace.n_host_names, "spans", "host span");
	}
	trace_fini(&trace);
	return r;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Show where the time went in a file that $WEIR_TRACE wrote",
	.usage = "FILE [--svg OUT] [--from TIME] [--to TIME]",
	.help = "      --svg OUT           also draw the timeline\n"
		"      --from TIME         draw it from this time on its axis, such as 1.5ms\n"
		"      --to TIME           and up to this one\n",
	.run = run,
};
