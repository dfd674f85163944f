// SPDX-License-Identifier: MIT
/* Writes the daemon's log to stderr. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "tools/daemon/log.h"

void log_line(const char *format, ...)
{
	char line[ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_make_printable(line);
	fprintf(stderr, "weir-daemon: %s\n", line);
}
