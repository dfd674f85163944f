// SPDX-License-Identifier: MIT
/* The calling thread's message, and failures that cross threads. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"

static __thread char last_error[ERROR_MAX];

const char *error_text(void)
{
	return last_error;
}

void error_set(const char *format, ...)
{
	char message[ERROR_MAX];
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	memcpy(last_error, message, strlen(message) + 1);
	errno = saved;
}

void error_append(int code)
{
	int saved = errno;

	errno = -code;
	error_set("%s: %m", last_error);
	errno = saved;
}

void error_prefix(const char *format, ...)
{
	char place[ERROR_MAX / 4]; /* so that a long path cannot crowd out the cause */
	va_list args;

	va_start(args, format);
	vsnprintf(place, sizeof(place), format, args);
	va_end(args);
	error_set("%s: %s", place, last_error);
}

const char *error_printable(void)
{
	text_make_printable(last_error);
	return last_error;
}

void error_save(struct saved_error *saved)
{
	memcpy(saved->text, last_error, strlen(last_error) + 1);
}

int error_restore(const struct saved_error *saved, int status)
{
	if (status >= 0)
		memcpy(last_error, saved->text, strlen(saved->text) + 1);
	return status;
}

void failure_set(struct failure *failure, int status, const char *message)
{
	if (failure->status || !status)
		return;
	failure->status = status;
	failure->message = message ? strdup(message) : NULL;
}

void failure_copy(struct failure *failure, const struct failure *from)
{
	failure_set(failure, from->status, from->message);
}

void failure_clear(struct failure *failure)
{
	free(failure->message);
	*failure = (struct failure){ 0 };
}

int failure_raise(const struct failure *failure)
{
	if (failure->message) {
		error_set("%s", failure->message);
	} else if (failure->status) {
		error_set("work failed");
		error_append(failure->status);
	}
	return failure->status;
}
