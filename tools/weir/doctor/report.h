/* SPDX-License-Identifier: MIT */
/* The report of weir doctor: lines that are printed as they come, or one JSON object at the end. */
#ifndef WEIR_TOOL_REPORT_H
#define WEIR_TOOL_REPORT_H

#include "tools/weir/doctor/doctor.h"

struct report {
	json_t *json; /* NULL for lines */
	double start_ms;
	unsigned int counts[N_VERDICTS];
};

void report_begin(struct report *report, bool json);
/* Moves the findings out of @exam, under the check's @name.  Returns whether any is a failure. */
bool report_findings(struct report *report, struct exam *exam, const char *name);
/* Prints what is left.  Negative if there was a failure. */
int report_end(struct report *report, const struct exam *exam);

#endif
