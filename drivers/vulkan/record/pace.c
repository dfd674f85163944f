// SPDX-License-Identifier: MIT
/* Estimates what a batch will cost, and learns from what it did cost. */
#include "drivers/vulkan/record/pace.h"

#define MIN_BUDGET (4 * MSEC)
#define COMMAND_COST 100

/* Until it is measured, and the most that is believed. */
#define FIRST_OVERHEAD (20 * USEC)
#define MAX_OVERHEAD (32 * MSEC)
/* A batch may hold work worth so many times its overhead, if that is more than MIN_BUDGET. */
#define WORK_PER_OVERHEAD 2
/* The overhead varies, so work is never taken for less than this part of a batch's time. */
#define MIN_WORK_DIVISOR 16

/* Sparse batches have at most so many commands.  Probes grow rarer as they go on. */
#define SPARSE_COMMANDS 8
#define FIRST_PROBE 2
#define PROBE_GROWTH 8
#define MAX_PROBE_GAP 1024

/*
 * An idle device may get a short batch first, and works while the longer ones are recorded.
 * They grow by steps, so that each is recorded before the one ahead of it has run.
 */
#define FIRST_COMMANDS 64
#define COMMANDS_GROWTH 3
#define MAX_COMMANDS 512

/* An estimate rises at once, but falls by steps, since a kernel's time may depend on its data. */
#define MAX_FALL 0.25f
#define MIN_NS_PER_GROUP 0.01f

/*
 * A batch that is submitted again is cut anew if it could take more and still leave a quarter
 * of its budget, or if it is over by a factor.  A busy host makes any batch seem slow, so it must
 * be over a few times in a row, or by far.
 */
#define RECUT_FACTOR 2
#define RECUT_SLOW_RUNS 3
#define RECUT_AT_ONCE_FACTOR 16

void pacer_init(struct pacer *pacer)
{
	*pacer = (struct pacer){ .overhead_ns = FIRST_OVERHEAD, .probe_at = FIRST_PROBE };
}

/* Whether it may be the overhead, mistaken for work, that kept the batch so small. */
static bool is_sparse(const struct pace *pace, int64_t elapsed_ns)
{
	return pace->cut && pace->n_commands <= SPARSE_COMMANDS && elapsed_ns >= MIN_BUDGET / 4 &&
	       elapsed_ns <= 2 * MAX_OVERHEAD;
}

static void learn_overhead(struct pacer *pacer, const struct pace_sample *sample,
			   const struct pace *pace)
{
	const int64_t each = sample->elapsed_ns / sample->n_batches;

	if (pace->probe && sample->n_batches == 1)
		pacer->overhead_ns = min_u64(each, MAX_OVERHEAD);
	/* No batch can take less than the overhead, so a probe that was disturbed is put right. */
	if (sample->from_idle && sample->elapsed_ns < pacer->overhead_ns)
		pacer->overhead_ns = sample->elapsed_ns;
	if (is_sparse(pace, each) && ++pacer->n_sparse == pacer->probe_at) {
		pacer->probe_at += min_u64(pacer->n_sparse * PROBE_GROWTH, MAX_PROBE_GAP);
		pacer->wants_probe = true;
	}
}

void pacer_observe(struct pacer *pacer, const struct pace_sample *sample, struct pace *pace)
{
	int64_t work_ns;

	learn_overhead(pacer, sample, pace);
	if (!pace->n_kernels)
		return;
	work_ns = sample->elapsed_ns - sample->n_batches * pacer->overhead_ns;
	if (work_ns < sample->elapsed_ns / MIN_WORK_DIVISOR)
		work_ns = sample->elapsed_ns / MIN_WORK_DIVISOR;
	pace->correction = (float)work_ns / (float)sample->work_ns;
}

static void set_budget(struct pace *pace, const struct pacer *pacer)
{
	pace->overhead_ns = pacer->overhead_ns;
	pace->budget_ns = max_u64(MIN_BUDGET, WORK_PER_OVERHEAD * pace->overhead_ns);
}

void pace_begin(struct pace *pace, const struct pacer *pacer, bool head_start, uint32_t ahead)
{
	set_budget(pace, pacer);
	pace->work_ns = pace->fixed_ns = pace->refused_ns = 0;
	pace->correction = 1;
	pace->n_commands = pace->n_kernels = pace->n_slow_runs = 0;
	pace->max_commands = head_start ? FIRST_COMMANDS : MAX_COMMANDS;
	if (ahead)
		pace->max_commands = min_u64(COMMANDS_GROWTH * (uint64_t)ahead, MAX_COMMANDS);
	pace->cut = pace->probe = false;
}

/* The first command is taken whatever it costs. */
static bool add_work(struct pace *pace, int64_t ns)
{
	if (pace->n_commands && pace->work_ns + ns > pace->budget_ns)
		return false;
	pace->work_ns += ns;
	return true;
}

static int64_t time_of(float ns_per_group, float n_groups)
{
	const float ns = ns_per_group * n_groups;

	return ns < (float)SEC ? (int64_t)ns : SEC;
}

static bool add_launch(struct pace *pace, struct kernel_share *share, float n_groups)
{
	pace->cut = !add_work(pace, COMMAND_COST + time_of(share->ns_per_group, n_groups));
	if (pace->cut) {
		pace->refused = (struct kernel_share){ share->estimate, 0, n_groups };
		return false;
	}
	share->n_groups += n_groups;
	pace->fixed_ns += COMMAND_COST;
	pace->n_commands++;
	return true;
}

/* A kernel that has never run gets a batch to itself, which then measures it. */
static float estimate_of(const struct pace *pace, _Atomic float *estimate, float n_groups)
{
	const float known = atomic_load_explicit(estimate, memory_order_relaxed);

	return known != 0 ? known : (float)pace->budget_ns / n_groups;
}

static bool add_estimated(struct pace *pace, _Atomic float *estimate, float n_groups)
{
	uint32_t i = 0;

	if (pace->n_commands == pace->max_commands)
		return false;
	while (i < pace->n_kernels && pace->kernels[i].estimate != estimate)
		i++;
	if (i < pace->n_kernels)
		return add_launch(pace, &pace->kernels[i], n_groups);
	if (i == PACE_MAX_KERNELS)
		return false;
	pace->kernels[i] = (struct kernel_share){ estimate, estimate_of(pace, estimate, n_groups),
						  0 };
	if (!add_launch(pace, &pace->kernels[i], n_groups))
		return false;
	pace->n_kernels++;
	return true;
}

bool pace_add_launch(struct pace *pace, struct vk_kernel *kernel, const uint32_t groups[3])
{
	return add_estimated(pace, &kernel->ns_per_group,
			     (float)groups[0] * (float)groups[1] * (float)groups[2]);
}

bool pace_add_indirect(struct pace *pace, struct vk_kernel *kernel)
{
	return add_estimated(pace, &kernel->ns_per_indirect, 1);
}

bool pace_add_transfer(struct pace *pace, int64_t ns, bool a_command)
{
	if (a_command)
		ns += COMMAND_COST;
	if (a_command && pace->n_commands == pace->max_commands)
		return false;
	if (!add_work(pace, ns)) {
		pace->refused_ns = ns;
		return false;
	}
	pace->fixed_ns += ns;
	pace->n_commands += a_command;
	return true;
}

static int64_t renew_share(const struct pace *pace, struct kernel_share *share)
{
	share->ns_per_group = estimate_of(pace, share->estimate, share->n_groups);
	return time_of(share->ns_per_group, share->n_groups);
}

static bool is_too_long(const struct pace *pace)
{
	if (pace->n_commands <= 1 || pace->work_ns <= pace->budget_ns)
		return false;
	return pace->n_slow_runs >= RECUT_SLOW_RUNS ||
	       pace->work_ns > pace->budget_ns * RECUT_AT_ONCE_FACTOR;
}

static bool is_too_short(struct pace *pace)
{
	const int64_t next_ns = pace->cut ? COMMAND_COST + renew_share(pace, &pace->refused) :
					    pace->refused_ns;

	return next_ns && pace->work_ns + next_ns < pace->budget_ns - pace->budget_ns / 4;
}

bool pace_renew(struct pace *pace, const struct pacer *pacer)
{
	const float took_ns = (float)pace->work_ns * pace->correction;

	set_budget(pace, pacer);
	if (took_ns > (float)(pace->budget_ns * RECUT_FACTOR))
		pace->n_slow_runs++;
	else
		pace->n_slow_runs = 0;
	pace->work_ns = pace->fixed_ns;
	for (uint32_t i = 0; i < pace->n_kernels; i++)
		pace->work_ns += renew_share(pace, &pace->kernels[i]);
	return !is_too_short(pace) && !is_too_long(pace);
}

void pace_learn(const struct pace *pace)
{
	for (uint32_t i = 0; i < pace->n_kernels; i++) {
		_Atomic float *estimate = pace->kernels[i].estimate;
		float floor = atomic_load_explicit(estimate, memory_order_relaxed) * MAX_FALL +
			      MIN_NS_PER_GROUP;
		float measured = pace->kernels[i].ns_per_group * pace->correction;

		atomic_store_explicit(estimate, measured > floor ? measured : floor,
				      memory_order_relaxed);
	}
}
