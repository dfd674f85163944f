/* SPDX-License-Identifier: MIT */
/* A trace that $WEIR_TRACE wrote, in memory.  Times are nanoseconds. */
#ifndef WEIR_TOOL_TRACE_H
#define WEIR_TOOL_TRACE_H

#include <jansson.h>

#include "tools/weir/common/util.h"

#define TRACE_MAX_MIB 1024

enum category {
	CATEGORY_KERNEL,
	CATEGORY_COPY,
	CATEGORY_FILE,
	CATEGORY_NETWORK,
	CATEGORY_CALLBACK,
	CATEGORY_STAGING, /* the pieces of another stream's copy */
	CATEGORY_HOST,	  /* what a thread of the program did, such as creating a kernel */
	CATEGORY_WAIT,
	N_CATEGORIES,
};

struct category_info {
	const char *name;   /* as in the file */
	const char *colour; /* in the picture */
	bool is_work;	    /* a stream's own, which counts when overlap is worked out */
};

extern const struct category_info categories[N_CATEGORIES];

/* A stream, or a thread of the host. */
struct track {
	json_int_t process, thread;
	char *device, *name;
};

/* What spans are called: an operation; or a kernel or a note, with the sums over its spans. */
struct name {
	char *text;
	uint64_t launches, host_timed;
	double total, longest;
};

struct span {
	int64_t start, end;
	uint16_t track, name;
	uint8_t category;
	uint16_t note; /* from 1, or 0 without one */
};

struct point {
	int64_t time;
	uint16_t track;
};

/* From a fence to the end of a wait for it. */
struct arrow {
	struct point from, to;
};

struct trace {
	struct track *tracks;
	struct name *names, *notes, *host_names;
	struct span *spans; /* by their starts */
	struct arrow *arrows;
	size_t n_tracks, n_names, n_notes, n_host_names, n_spans, n_arrows;
	int64_t start, end; /* of all spans */
};

/* Of a picture, counted from the trace's start. */
struct range {
	int64_t from, to;
};

/* These say why they fail.  @trace needs trace_fini() either way. */
int trace_read(const char *path, struct trace *trace);
int trace_draw(const struct trace *trace, struct range range, const char *path);
void trace_sort(struct trace *trace);
void trace_fini(struct trace *trace);

#endif
