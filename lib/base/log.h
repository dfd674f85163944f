/* SPDX-License-Identifier: MIT */
/* Messages for the person who runs the program. */
#ifndef WEIR_LOG_H
#define WEIR_LOG_H

#include <weir.h>

#include "lib/base/util.h"

typedef void log_handler_fn(void *user, enum weir_log_level level, const char *message);

/* With a NULL @fn, messages go to standard error. */
void log_set_handler(log_handler_fn *fn, void *user);
/* Runs the user's handler, so hold no lock that a weir call takes. */
void log_message(enum weir_log_level level, const char *format, ...) PRINTF(2, 3);
void log_after_fork(void);

#define log_error(...) log_message(WEIR_LOG_ERROR, __VA_ARGS__)
#define log_warn(...) log_message(WEIR_LOG_WARN, __VA_ARGS__)
#define log_info(...) log_message(WEIR_LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_message(WEIR_LOG_DEBUG, __VA_ARGS__)

#endif
