// SPDX-License-Identifier: MIT
/* Filters messages by $WEIR_LOG, and hands them to the caller's handler or standard error. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/log.h"

#define LOG_MAX 4096
#define PREFIX "weir: "

static const char *const level_names[] = { "error", "warn", "info", "debug" };

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static log_handler_fn *handler;
static void *handler_user;
static bool level_reported;

void log_set_handler(log_handler_fn *fn, void *user)
{
	pthread_mutex_lock(&log_lock);
	handler = fn;
	handler_user = user;
	pthread_mutex_unlock(&log_lock);
}

static void deliver(enum weir_log_level level, char *message)
{
	text_make_printable(message);
	if (handler)
		handler(handler_user, level, message);
	else
		fprintf(stderr, "%s\n", message);
}

static enum weir_log_level threshold(void)
{
	const char *name = secure_getenv("WEIR_LOG");
	char message[128];

	if (!name || !*name)
		return WEIR_LOG_WARN;
	for (size_t i = 0; i < ARRAY_SIZE(level_names); i++) {
		if (!strcmp(name, level_names[i]))
			return i;
	}
	if (!level_reported) {
		level_reported = true;
		snprintf(message, sizeof(message),
			 "weir: WEIR_LOG: '%.32s' is not error, warn, info or debug", name);
		deliver(WEIR_LOG_WARN, message);
	}
	return WEIR_LOG_WARN;
}

void log_message(enum weir_log_level level, const char *format, ...)
{
	static char message[LOG_MAX];
	const size_t prefix = strlen(PREFIX);
	va_list args;

	pthread_mutex_lock(&log_lock);
	if (level <= threshold()) {
		memcpy(message, PREFIX, sizeof(PREFIX));
		va_start(args, format);
		vsnprintf(message + prefix, sizeof(message) - prefix, format, args);
		va_end(args);
		deliver(level, message);
	}
	pthread_mutex_unlock(&log_lock);
}

void log_after_fork(void)
{
	pthread_mutex_init(&log_lock, NULL);
}
