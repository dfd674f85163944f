/* SPDX-License-Identifier: MIT */
/* The checks of weir doctor, and how they report. */
#ifndef WEIR_TOOL_DOCTOR_H
#define WEIR_TOOL_DOCTOR_H

#include "tools/weir/bench/basics.h"
#include "tools/weir/common/description.h"
#include "tools/weir/conformance/conformance.h"

#define MAX_FINDINGS 64

/* From the least serious to the most. */
enum verdict {
	VERDICT_SKIPPED,
	VERDICT_OK,
	VERDICT_WARNING,
	VERDICT_FAILURE,
};

#define N_VERDICTS 4

/* In memory that the checks' processes share, so its pointers lead only to what they inherit. */
struct exam {
	const char *device; /* its name, or NULL for the default */
	bool full;
	bool needs_vulkan; /* that device is one of this machine's Vulkan devices */
	bool has_gpu;	   /* the drivers check found one that can be used */

	/* Of the check that is running. */
	void (*progress)(void); /* starts its timeout afresh */
	size_t n_findings;
	struct finding {
		enum verdict verdict;
		char detail[1024];
		char advice[512];
	} findings[MAX_FINDINGS];

	/* What the checks of the device have learnt. */
	bool opens;			  /* the latest try did not fail or hang */
	struct weir_device_info info;	  /* its size is 0 until the device has opened */
	char fallbacks[N_FALLBACKS][512]; /* the reason for each, or empty */
	size_t n_benchmarks;
	struct benchmark_result benchmarks[N_BENCHMARKS];
};

/* It has one of the three functions.  The last two need the device. */
struct check {
	const char *name;
	bool full_only;
	void (*on_machine)(struct exam *exam);
	void (*on_device)(struct exam *exam, const struct target *target);
	int (*conform)(struct trial *trial);
};

PRINTF(3, 4) void found(struct exam *exam, enum verdict verdict, const char *format, ...);
/* What to do about the latest finding. */
PRINTF(2, 3) void advise(struct exam *exam, const char *format, ...);

void check_loader(struct exam *exam);
void check_drivers(struct exam *exam);
void check_render_nodes(struct exam *exam);

void check_system(struct exam *exam);
void check_machine(struct exam *exam);
void check_io_uring(struct exam *exam);
void check_memlock(struct exam *exam);
void check_huge_pages(struct exam *exam);
void check_cache(struct exam *exam);

void check_device(struct exam *exam, const struct target *target);
void check_clock(struct exam *exam, const struct target *target);
void check_self_test(struct exam *exam, const struct target *target);
void check_benchmarks(struct exam *exam, const struct target *target);
/* Runs a check that needs the device, which is opened in @target unless it is already. */
void run_on_device(struct exam *exam, const struct check *check, struct target *target);

#endif
