// SPDX-License-Identifier: MIT
/* The workloads that queue and run kernels on a local device. */
#include "tests/bench/compute.h"
#include "tests/bench/contest.h"

enum {
	QUEUE,
	CHAIN,
	VARIED,
	GRAPH,
	TRIP
};

struct chain {
	struct compute compute; /* first, so that the other turns take this struct too */
	struct weir_graph *graph;
	struct weir_buffer *other_x;
};

static double queue_chain(void *state)
{
	int64_t start = now_ns();
	double time;

	compute_queue(state, CHAIN_LENGTH);
	time = since(start);
	compute_check(state, CHAIN_LENGTH);
	return time;
}

static double queue_graph(void *state)
{
	struct chain *chain = state;
	int64_t start = now_ns();
	double time;

	must(weir_stream_replay(chain->compute.stream, chain->graph));
	time = since(start);
	compute_check(&chain->compute, CHAIN_LENGTH);
	return time;
}

/* As in a model, no launch has the bindings of the one before it. */
static double varied_chain(void *state)
{
	const struct chain *chain = state;
	struct compute pair[] = { chain->compute, chain->compute };
	int64_t start = now_ns();
	double time;

	pair[1].x = chain->other_x;
	for (int i = 0; i < CHAIN_LENGTH; i++)
		compute_queue(&pair[i % 2], 1);
	must(weir_stream_sync(pair->stream));
	time = since(start);
	compute_check(pair, CHAIN_LENGTH);
	return time;
}

static void run_against_hand(const struct workload *workload)
{
	static double (*const turns[][2])(void *state) = {
		[QUEUE] = { queue_chain, by_hand_recording },
		[CHAIN] = { compute_chain, by_hand_chain },
		[VARIED] = { varied_chain, by_hand_chain },
		[GRAPH] = { queue_graph, by_hand_recording },
		[TRIP] = { compute_trips, by_hand_trips },
	};
	struct chain chain;
	struct by_hand hand;

	compute_open(&chain.compute, NULL);
	must(weir_stream_capture_begin(chain.compute.stream));
	compute_queue(&chain.compute, CHAIN_LENGTH);
	must(weir_stream_capture_end(chain.compute.stream, &chain.graph));
	chain.other_x = create_buffer(chain.compute.device, TRIP_SIZE);
	must(weir_buffer_copy(chain.other_x, 0, chain.compute.x, 0, TRIP_SIZE));
	by_hand_open(&hand);

	compare(workload, (struct side){ turns[workload->variant][0], &chain },
		(struct side){ turns[workload->variant][1], &hand });

	by_hand_close(&hand);
	weir_buffer_unref(chain.other_x);
	weir_graph_unref(chain.graph);
	compute_close(&chain.compute);
}

static void run_contest(const struct workload *workload)
{
	compare_trip_beside_chain(workload, NULL, workload->variant);
}

const struct workload launch_workloads[] = {
	{ "queue", "hand-written recording", 0.2, run_against_hand, QUEUE, .launches = true },
	{ "chain", "hand-written", 1.0, run_against_hand, CHAIN, .launches = true },
	{ "chain-varied", "hand-written", 1.0, run_against_hand, VARIED, .launches = true },
	{ "graph", "hand-written recording", 0.02, run_against_hand, GRAPH, .launches = true },
	{ "trip", "hand-written", 1.2, run_against_hand, TRIP, .launches = true },
	/* A batch is a hundredth of them. */
	{ "urgent-trip", "the 50,000 launches beside it", 0.02, run_contest, WEIR_STREAM_URGENT,
	  .launches = true },
	{ "ordinary-trip", "the 50,000 launches beside it", 0, run_contest, .unjudged = true },
	{ 0 },
};
