// SPDX-License-Identifier: MIT
/* Times weir and a yardstick in turns, and prints their ratio beside its target. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/bench.h"

#define MIN_TURNS 7
#define MAX_TURNS 301
#define TIME_PER_WORKLOAD (3 * SEC)
#define ROW "%-20s %9s %9s %7s %13s %7s %-6s %s\n"

struct cell {
	char text[32];
};

static struct cell PRINTF(1, 2) cell(const char *format, ...)
{
	struct cell made;
	va_list args;

	va_start(args, format);
	vsnprintf(made.text, sizeof(made.text), format, args);
	va_end(args);
	return made;
}

static struct cell duration(double ns)
{
	if (ns < USEC)
		return cell("%.0f ns", ns);
	return ns < MSEC ? cell("%.1f us", ns / USEC) : cell("%.2f ms", ns / MSEC);
}

void print_heading(void)
{
	printf(ROW, "workload", "weir", "yardstick", "ratio", "quartiles", "target", "", "against");
}

static void print_row(const struct workload *workload, struct cell weir, struct cell yardstick,
		      double result, struct cell spread)
{
	struct cell figure = cell("%.*f", result < 10 ? 3 : 0, result);
	struct cell target = workload->unjudged ? cell("-") : cell("%g", workload->target);
	const char *verdict = result <= workload->target ? "met" : "MISSED";
	const bool judged = !bench_quick && !bench_pool && !workload->unjudged;

	printf(ROW, workload->name, weir.text, yardstick.text, figure.text, spread.text,
	       target.text, judged ? verdict : "", workload->yardstick);
}

void report_figure(const struct workload *workload, double figure)
{
	print_row(workload, cell("-"), cell("-"), figure, cell("-"));
}

void report_skip(const struct workload *workload, const char *why)
{
	printf("%-20s not run: %s\n", workload->name, why);
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Sorts @values. */
static double median(double *values, size_t n)
{
	qsort(values, n, sizeof(*values), compare_doubles);
	return (values[(n - 1) / 2] + values[n / 2]) / 2;
}

static bool wants_more(size_t turns, int64_t start)
{
	if (bench_quick)
		return turns < 2;
	return turns < MIN_TURNS || (turns < MAX_TURNS && now_ns() - start < TIME_PER_WORKLOAD);
}

void compare(const struct workload *workload, struct side weir, struct side yardstick)
{
	const struct side sides[2] = { weir, yardstick };
	double times[2][MAX_TURNS], ratios[MAX_TURNS], ratio;
	int64_t start;
	size_t n = 0;

	for (int i = 0; i < (bench_quick ? 0 : 4); i++)
		sides[i % 2].turn(sides[i % 2].state);

	start = now_ns();
	do {
		/* Whoever goes second finds the caches as the first left them, so they swap. */
		for (size_t i = n; i < n + 2; i++)
			times[i % 2][n] = sides[i % 2].turn(sides[i % 2].state);
		ratios[n] = times[0][n] / times[1][n];
	} while (wants_more(++n, start));

	ratio = median(ratios, n);
	print_row(workload, duration(median(times[0], n)), duration(median(times[1], n)), ratio,
		  cell("%.3f-%.3f", ratios[n / 4], ratios[n - 1 - n / 4]));
}
