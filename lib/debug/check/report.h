/* SPDX-License-Identifier: MIT */
/* What the checker tells the user. */
#ifndef WEIR_CHECK_REPORT_H
#define WEIR_CHECK_REPORT_H

#include "lib/base/log.h"
#include "lib/debug/check/site.h"

#define FATAL_EXIT_STATUS 66

struct finding {
	const char *kind;	     /* "race" */
	const struct site *sites[2]; /* of the calls that the text names, in its order */
	bool follows;		     /* it probably has the same cause as an earlier finding */
	bool more_to_come;	     /* the caller goes on, and calls report_end() itself */
};

/* From now on a finding ends the process. */
void report_make_fatal(void);
/* With the lock.  The text says what is wrong and how to mend it, in whole sentences. */
void report(const struct finding *finding, const char *format, ...) PRINTF(2, 3);
/* With the lock.  Ends the process if findings are fatal and there was one. */
void report_end(void);
/* What is allowed but may be a mistake, or what cannot be checked.  Never fatal. */
#define report_note(format, ...) log_warn("note: " format, ##__VA_ARGS__)

#endif
