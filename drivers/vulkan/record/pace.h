/* SPDX-License-Identifier: MIT */
/*
 * Cuts batches by time.  A submitted batch cannot be overtaken, and a watchdog
 * kills one that runs long, so each is filled with a few milliseconds of work,
 * going by how long its kernels took before.
 *
 * A batch's time is its work plus the overhead of a submission.  Batches of a launch
 * or two cannot tell these apart, so when they keep coming an empty batch is timed.
 */
#ifndef WEIR_VULKAN_PACE_H
#define WEIR_VULKAN_PACE_H

#include "drivers/vulkan/kernel/kernel.h"

#define PACE_MAX_KERNELS 64

/* What is known of a hardware queue.  One thread at a time learns, and any may read. */
struct pacer {
	_Atomic int64_t overhead_ns;
	atomic_bool wants_probe; /* an empty batch */
	uint64_t n_sparse;	 /* batches that the budget cut off after very few commands */
	uint64_t probe_at;	 /* so many of those */
};

/* One kernel's part of a batch. */
struct kernel_share {
	_Atomic float *estimate; /* one of a kernel's: an indirect launch counts as one group */
	float ns_per_group, n_groups;
};

/* What is known of one batch. */
struct pace {
	int64_t overhead_ns, budget_ns, work_ns; /* as assumed here */
	uint32_t n_commands, max_commands;
	bool cut;   /* a launch was refused for its time */
	bool probe; /* it stays empty */
	struct kernel_share kernels[PACE_MAX_KERNELS];
	uint32_t n_kernels;
	struct kernel_share refused; /* the launch that it was cut at */
	int64_t refused_ns;	     /* or the transfer, or 0 */
	int64_t fixed_ns;	     /* the part of its work that is no kernel's */

	uint32_t n_slow_runs; /* in a row, if it is submitted again */
	int64_t submitted_at;
	float correction; /* the time that its work took, over work_ns */
};

/* Batches that were seen to end together. */
struct pace_sample {
	uint32_t n_batches;
	int64_t work_ns; /* the sum of theirs */
	int64_t elapsed_ns;
	bool from_idle; /* the time runs from the first one's submission */
};

void pacer_init(struct pacer *pacer);
/* Learns the overhead from @sample, and corrects @pace, one of its batches. */
void pacer_observe(struct pacer *pacer, const struct pace_sample *sample, struct pace *pace);

/*
 * With @head_start the batch is a short first one.  @ahead is the max_commands of its
 * stream's last batch if that has not retired, and else 0.
 */
void pace_begin(struct pace *pace, const struct pacer *pacer, bool head_start, uint32_t ahead);
/* These add work, or return false if it belongs in the next batch. */
bool pace_add_launch(struct pace *pace, struct vk_kernel *kernel, const uint32_t groups[3]);
/* Its size is unknown, so it is expected to take as long as that kernel's last ones. */
bool pace_add_indirect(struct pace *pace, struct vk_kernel *kernel);
/* A transfer that joins an earlier command is not @a_command itself. */
bool pace_add_transfer(struct pace *pace, int64_t ns, bool a_command);
/* For a batch that has run and is to run again.  False if it should be cut anew instead. */
bool pace_renew(struct pace *pace, const struct pacer *pacer);
/* Passes the correction on to the kernels' estimates. */
void pace_learn(const struct pace *pace);

#endif
