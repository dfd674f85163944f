// SPDX-License-Identifier: MIT
/* Sorts a trace's spans, and cuts the host's round what is nested in them, so that none overlap. */
#include <stdlib.h>

#include "tools/weir/common/text.h"
#include "tools/weir/trace/trace.h"

/* Of two that start together, the outer one comes first. */
static int by_start(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->start != b->start)
		return a->start > b->start ? 1 : -1;
	return (a->end < b->end) - (a->end > b->end);
}

/* Leaves of each host span only what follows its last inner span, and gives the other pieces. */
static size_t cut_outer_spans(struct trace *trace, struct span *pieces)
{
	struct span **innermost = allocate(trace->n_tracks * sizeof(struct span *));
	struct span **outer_of = allocate(trace->n_spans * sizeof(struct span *));
	size_t n_pieces = 0;

	for (size_t i = 0; i < trace->n_spans; i++) {
		struct span *span = &trace->spans[i], *outer = innermost[span->track];

		while (outer && outer->end <= span->start)
			outer = outer_of[outer - trace->spans];
		outer_of[i] = outer;
		innermost[span->track] = span->category == CATEGORY_HOST ? span : outer;
		if (!outer)
			continue;
		if (outer->start < span->start) {
			pieces[n_pieces] = *outer;
			pieces[n_pieces++].end = span->start;
		}
		outer->start = span->end < outer->end ? span->end : outer->end;
	}
	free(outer_of);
	free(innermost);
	return n_pieces;
}

void trace_sort(struct trace *trace)
{
	struct span *all;
	size_t count;

	qsort(trace->spans, trace->n_spans, sizeof(*trace->spans), by_start);
	if (!trace->n_host_names)
		return;
	/* Each span cuts off at most one piece. */
	all = allocate(2 * trace->n_spans * sizeof(*all));
	count = cut_outer_spans(trace, all);
	for (size_t i = 0; i < trace->n_spans; i++)
		all[count++] = trace->spans[i];
	free(trace->spans);
	trace->spans = all;
	trace->n_spans = count;
	qsort(trace->spans, trace->n_spans, sizeof(*trace->spans), by_start);
}
