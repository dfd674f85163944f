/* SPDX-License-Identifier: MIT */
/* A batch is one command buffer and one submission, with all that they need.  It is reused. */
#ifndef WEIR_VULKAN_BATCH_H
#define WEIR_VULKAN_BATCH_H

#include "drivers/vulkan/record/arena.h"
#include "drivers/vulkan/record/barrier.h"
#include "drivers/vulkan/record/pace.h"
#include "drivers/vulkan/record/recorder.h"
#include "drivers/vulkan/record/region.h"

/* Host copies up to this size go through the batch's own staging memory, its arena. */
#define INLINE_SIZE (64 * KiB)
#define MAX_READS 64
#define MAX_STAMPS 64
/* Each may turn out far longer than expected. */
#define MAX_INDIRECT 16

/* A stream times an empty batch for the pacer with none of its own before or after. */
enum probe {
	PROBE_NONE,
	PROBE_NEXT,
	PROBE_IN_FLIGHT,
};

/* What the driver keeps for a stream. */
struct vk_stream {
	struct vk_recorder *recorder;
	uint32_t n_batches;    /* opened and not retired */
	uint32_t max_commands; /* of the latest of those */
	uint32_t resets;
	enum probe probe;
	uint64_t partial; /* bytes of the next copy or fill that earlier batches took */

	/* Where the host takes an indirect launch's counts from the guard. */
	bool guarded; /* an earlier batch has the next launch's guard */
	uint32_t counts[3];

	/*
	 * How those batches relate to host memory.  A staged write takes its source
	 * when it is recorded, and a staged read arrives when its batch retires, so
	 * neither may pass work that could touch the same host bytes.
	 */
	uintptr_t reads_start, reads_end;
	bool maps;  /* they use a buffer that the caller can map */
	bool waits; /* they follow another stream's, which may do anything */

	uint64_t ticks; /* the device's time in this stream's timed batches */
};

/* A read that lands in the arena, and goes on to the caller's memory when its batch retires. */
struct staged_read {
	struct span span;
	void *memory;
};

struct vk_batch {
	struct batch base;
	struct list link; /* in its recorder: in flight, or spare */
	struct vk_recorder *recorder;
	struct vk_device *vk; /* these three are the recorder's */
	struct vk_queue *queue;
	struct vk_memory *memory;
	struct vk_stream *stream;
	VkCommandPool pool;
	VkCommandBuffer commands;
	struct pace pace;

	struct vk_submission submission;
	bool ended; /* its commands */
	bool submitted;

	struct recording *recording; /* if it is for a piece of a graph, and nothing else */
	bool has_piece;		     /* this replay has given it that */

	/* The evidence that it ran: at most one of these. */
	struct vk_range *marker; /* the device writes it last */
	VkFence fence;		 /* has the time of its end */

	struct barriers barriers;
	const struct weir_op *last_launch; /* whose kernel, slices and parameters are bound */
	uint32_t n_rows;		   /* recorded as transfer commands */
	struct failure failure;		   /* to record work that it had already accepted */
	const struct weir_buffer *acquired[MAX_ACCESSES]; /* shared, and to be handed back */
	uint32_t n_acquired;

	/* The rest is made when it is first needed. */
	VkDescriptorPool descriptors;
	uint32_t n_sets, n_descriptors;

	struct arena arena;
	struct staged_read reads[MAX_READS];
	uint32_t n_reads;

	struct vk_range *verdicts; /* the guard's, a unit of memory for each indirect launch */
	const struct weir_kernel *indirect[MAX_INDIRECT];
	uint32_t n_indirect;

	VkQueryPool queries;
	struct vk_range *times;
	const struct weir_op *stamps[MAX_STAMPS]; /* NULL for the batch's own start and end */
	uint32_t n_stamps;
	bool traced;
	uint32_t n_labels; /* that are open */

	struct run run;
};

static inline struct vk_batch *vk_batch_of(struct batch *batch)
{
	return container_of(batch, struct vk_batch, base);
}

/* stream.c */
int vk_stream_create(struct vk_recorder *recorder, struct driver_stream *base);
void vk_stream_destroy(struct driver_stream *base);
enum route vk_route(struct driver_stream *base, const struct weir_op *op);

/* batch.c */
int vk_batch_open(struct driver_stream *base, const struct weir_op *op, struct batch **out);
int vk_batch_add(struct batch *base, const struct weir_op *op);
int vk_batch_submit(struct batch *base);
int vk_batch_retire(struct batch *base, bool ran);
/* An empty batch.  One for a @recording, which may be NULL, can be submitted many times. */
int vk_batch_begin(struct driver_stream *base, struct recording *recording, struct vk_batch **out);
/* Any operation but a replay: 0, BATCH_FULL or an error. */
int vk_record(struct vk_batch *batch, const struct weir_op *op);
/* Lets a retired batch be submitted again.  False if it cannot be. */
bool vk_batch_rewind(struct vk_batch *batch);
/* Empties a retired batch, and gives its memory back.  False if it cannot be used again. */
bool vk_batch_reset(struct vk_batch *batch);
void vk_batch_destroy(struct vk_batch *batch);

/* replay.c: as the above, where @op is a replay that has come to a section. */
int vk_replay_open(struct driver_stream *base, const struct weir_op *op, struct vk_batch **out);
int vk_replay_add(struct vk_batch *batch, const struct weir_op *op);
void vk_replay_retire(struct vk_batch *batch, bool ran);
/* Of all the buffers that @section may use in the replay @op. */
uint32_t vk_replay_buffer_flags(const struct section *section, const struct weir_op *op);

/* evidence.c */
int vk_evidence_init(struct vk_batch *batch);
void vk_evidence_fini(struct vk_batch *batch);
/* After the batch's last command, before each submission, and after each. */
void vk_evidence_record(struct vk_batch *batch);
void vk_evidence_arm(struct vk_batch *batch);
int vk_evidence_reset(struct vk_batch *batch);
/* Without a lock, before batches are called ended.  The first was submitted at @since. */
int vk_evidence_confirm(struct vk_queue *queue, int64_t since);
/* For a batch whose ticket is signalled, in their order.  Explains a false with error_set(). */
bool vk_batch_reached_end(struct vk_batch *batch);

/* These record one operation: 0, BATCH_FULL or an error. */
int vk_record_launch(struct vk_batch *batch, const struct weir_op *op, const uint32_t groups[3]);
int vk_record_indirect(struct vk_batch *batch, const struct weir_op *op);
int vk_record_write(struct vk_batch *batch, const struct weir_op *op);
int vk_record_read(struct vk_batch *batch, const struct weir_op *op);
int vk_record_copy(struct vk_batch *batch, const struct weir_op *op);
int vk_record_copy_2d(struct vk_batch *batch, const struct weir_op *op);
int vk_record_fill(struct vk_batch *batch, const struct weir_op *op);
int vk_record_timer(struct vk_batch *batch, const struct weir_op *op);

/* launch.c */
/* Whether the batch's pool has so many more. */
bool vk_has_descriptors(const struct vk_batch *batch, uint32_t n_sets, uint32_t n_descriptors);
/* Whether the batch has the time for a launch, which it then counts.  @groups may be unknown. */
bool vk_is_paced_in(struct vk_batch *batch, const struct weir_op *op, const uint32_t *groups);
/* All of a launch but its dispatch, which reads @counts if it is indirect.  Else NULL. */
int vk_prepare_launch(struct vk_batch *batch, const struct weir_op *op, const struct span *counts);
/* Binds a kernel of the driver's own, with an access for each of its bindings. */
int vk_bind_kernel(struct vk_batch *batch, const struct weir_kernel *kernel,
		   const struct access *bindings, const void *params);

/* indirect.c: after the batch has run, takes the guard's counts.  -E2BIG if it stopped a launch. */
int vk_check_verdicts(const struct vk_batch *batch);

/* transfer.c */
int vk_deliver_reads(struct vk_batch *batch);

/* ownership.c */
/* Before @op's commands: notes its buffers, and takes shared ones over from their other users. */
void vk_use_buffers(struct vk_batch *batch, const struct weir_op *op);
/* Before each submission that uses @buffer, in case it is a frame that the CPU has filled. */
int vk_clean_cpu_cache(const struct weir_buffer *buffer);
/* Hands back all that the batch has taken. */
void vk_release_shared(struct vk_batch *batch);

/* labels.c */
/* The commands until the batch's end are for the object with this @label. */
void vk_label_begin(struct vk_batch *batch, const struct label *label);
void vk_labels_end(struct vk_batch *batch);

/* timer.c */
int vk_timers_begin(struct vk_batch *batch);
void vk_timers_end(struct vk_batch *batch);
int vk_timers_deliver(struct vk_batch *batch);

#endif
