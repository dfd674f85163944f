/* SPDX-License-Identifier: MIT */
/* What error_text() says.  Whoever first meets a failure explains it; callers pass it on. */
#ifndef WEIR_ERROR_H
#define WEIR_ERROR_H

#include <errno.h>
#include <string.h>
#include <weir.h>

#include "lib/base/util.h"

#ifndef ERROR_MAX
#define ERROR_MAX 1024
#endif
#define MAX_ERRNO 4095

/* The thread's message.  A program that is built with this file has its own. */
const char *error_text(void);
/* Arguments may point into the previous message.  errno is left alone. */
void error_set(const char *format, ...) PRINTF(1, 2);
/* Appends the text for @code, a negative errno. */
void error_append(int code);
/* Puts a place, such as a file's name, and ": " before the message. */
void error_prefix(const char *format, ...) PRINTF(1, 2);
/* The thread's message, once it has been through text_make_printable(). */
const char *error_printable(void);

/* Around work that may meet failures and still succeed, since success leaves the message alone. */
struct saved_error {
	char text[ERROR_MAX];
};

void error_save(struct saved_error *saved);
/* Puts the message back, unless @status is a failure.  Returns @status. */
int error_restore(const struct saved_error *saved, int status);

/* Sets the thread's message and yields @code. */
#define fail(code, ...) (error_set(__VA_ARGS__), (code))

/* The same for a negative errno from the system, whose text is appended. */
#define fail_system(code, ...)             \
	({                                 \
		int code_ = (code);        \
		error_set(__VA_ARGS__);    \
		error_append(code_);       \
		error_from_outside(code_); \
	})

/* Passes on the failure @code, having said where it was. */
#define fail_in(code, ...) (error_prefix(__VA_ARGS__), (code))

#define fail_errno(...) fail_system(-errno, __VA_ARGS__)
#define fail_memory() fail(-ENOMEM, "out of host memory")

/* For code that is built on libweir: passes on its @status, and takes over a failure's message. */
static inline int from_library(int status)
{
	return status < 0 ? fail(status, "%s", weir_last_error()) : status;
}

/* Refuses a NULL @out, and else sets *@out to @none until there is a result. */
#define clear_out(out, none, call) \
	((out) ? (*(out) = (none), 0) : fail(-EINVAL, "%s: the result's address is NULL", call))

/* Labels and paths are the user's text: they must not start a line or drive a terminal. */
static inline void text_make_printable(char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			*text = '?';
	}
}

/* "a" or "an", for a message. */
static inline const char *article_for(const char *noun)
{
	return strchr("aeiou", noun[0]) ? "an" : "a";
}

/* Keeps the codes that have one meaning in weir from arriving with another. */
static inline int error_from_outside(int code)
{
	if (code >= 0 || code == -ETIMEDOUT || code == -ENODEV || code == -ECONNRESET ||
	    code == -EINTR)
		return -EIO;
	return code;
}

/* A failure on its way to another thread.  All zero means none. */
struct failure {
	int status;
	char *message; /* NULL if there was no memory for it */
};

/* The first failure stays: these two do nothing to one that is set. */
void failure_set(struct failure *failure, int status, const char *message);
void failure_copy(struct failure *failure, const struct failure *from);
void failure_clear(struct failure *failure);

/* Keeps the thread's message with @status. */
static inline void failure_catch(struct failure *failure, int status)
{
	failure_set(failure, status, error_text());
}

/* Returns the status, having made a failure's message the thread's. */
int failure_raise(const struct failure *failure);

#endif
