// SPDX-License-Identifier: MIT
/* Times a trip while another stream runs a long chain of launches. */
#include "tests/bench/contest.h"
#include "tests/bench/compute.h"

struct contest {
	struct compute busy, brief;
	unsigned int length;
};

/* Returns once the chain is under way, with @length launches still to come. */
static void start_long_chain(const struct contest *contest)
{
	struct weir_fence *queued, *started;

	must(weir_fence_create(&queued));
	must(weir_stream_wait(contest->busy.stream, queued));
	compute_queue(&contest->busy, 1);
	must(weir_stream_record(contest->busy.stream, &started));
	compute_queue(&contest->busy, contest->length);
	must(weir_fence_signal(queued, 0));
	must(weir_fence_wait(started, WEIR_FOREVER));
	weir_fence_unref(started);
	weir_fence_unref(queued);
}

static double trip_beside_chain(void *state)
{
	const struct contest *contest = state;
	int64_t start;
	double time;

	start_long_chain(contest);
	start = now_ns();
	compute_trip(&contest->brief);
	time = since(start);
	compute_check(&contest->brief, 1);
	compute_check(&contest->busy, contest->length + 1);
	return time;
}

static double long_chain(void *state)
{
	const struct contest *contest = state;
	int64_t start;

	start_long_chain(contest);
	start = now_ns();
	compute_check(&contest->busy, contest->length + 1);
	return since(start);
}

void compare_trip_beside_chain(const struct workload *workload, const char *device_name,
			       uint32_t flags)
{
	struct contest contest = { .length = bench_quick ? CHAIN_LENGTH : 50 * CHAIN_LENGTH };

	compute_open(&contest.busy, device_name);
	compute_open_beside(&contest.brief, &contest.busy, flags);
	compare(workload, (struct side){ trip_beside_chain, &contest },
		(struct side){ long_chain, &contest });
	compute_close(&contest.brief);
	compute_close(&contest.busy);
}
