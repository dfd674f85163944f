// SPDX-License-Identifier: MIT
/* Logs a finding as one short warning, with its details at the level "info". */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/debug/check/report.h"

static atomic_bool fatal;
static bool must_exit;

void report_make_fatal(void)
{
	fatal = true;
}

static enum weir_log_level level_of(const struct finding *finding)
{
	if (finding->follows)
		return WEIR_LOG_INFO;
	return fatal ? WEIR_LOG_ERROR : WEIR_LOG_WARN;
}

void report(const struct finding *finding, const char *format, ...)
{
	const struct site *first = finding->sites[0], *second = finding->sites[1];
	char text[2048], places[2 * sizeof(struct site_text) + 16] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (first && second)
		snprintf(places, sizeof(places), " At %s and %s", site_call(first).text,
			 site_call(second).text);
	else if (first)
		snprintf(places, sizeof(places), " At %s", site_call(first).text);

	log_message(level_of(finding), "check: %s: %s%s", finding->kind, text, places);
	for (size_t i = 0; i < ARRAY_SIZE(finding->sites) && finding->sites[i]; i++)
		log_info("backtrace: %s", site_backtrace(finding->sites[i]).text);
	must_exit |= fatal && !finding->follows;
	if (!finding->more_to_come)
		report_end();
}

/* Not exit(): its handlers may need the lock, or wait for the very work that is at fault. */
void report_end(void)
{
	if (!must_exit)
		return;
	if (ftrylockfile(stdout) == 0)
		fflush(stdout);
	_exit(FATAL_EXIT_STATUS);
}
