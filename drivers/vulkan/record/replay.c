// SPDX-License-Identifier: MIT
/*
 * Replays a graph's sections, one piece to a batch.  A piece is recorded like any other
 * batch, with the supplied slices, so the pacer cuts it and its barriers follow from what
 * really overlaps.  The batch is then kept for later replays with the same values.
 */
#include <stdlib.h>

#include "drivers/vulkan/record/batch.h"

uint32_t vk_replay_buffer_flags(const struct section *section, const struct weir_op *op)
{
	const bool has_slots = section->buffer_flags & BUFFER_SLOT;

	return section->buffer_flags | (has_slots ? replay_buffer_flags(op) : 0);
}

/* A recording that the pacer would still cut as it did, or NULL. */
static struct recording *find_recording(struct vk_stream *stream, const struct wanted *wanted)
{
	struct vk_recorder *recorder = stream->recorder;
	struct recording *recording;

	if (stream->probe == PROBE_NEXT)
		return NULL;
	recording = recordings_take(recorder->recordings, wanted);
	if (!recording || pace_renew(&recording->batch->pace, &recorder->pacer))
		return recording;
	/* The later pieces began where this one ended. */
	recording_destroy(recording);
	recordings_drop(recorder->recordings, wanted->section, wanted->start.index);
	return NULL;
}

static void reuse(struct vk_batch *batch, struct driver_stream *base)
{
	batch->base.stream = base;
	batch->stream = base->priv;
	batch->has_piece = false;
	if (batch->pace.cut && atomic_exchange(&batch->recorder->pacer.wants_probe, false))
		batch->stream->probe = PROBE_NEXT;
}

static int begin_recording(struct driver_stream *base, const struct wanted *wanted,
			   struct vk_batch **out)
{
	struct recording *recording;
	int r = recording_create(wanted, &recording);

	if (r < 0)
		return r;
	r = vk_batch_begin(base, recording, &recording->batch);
	if (r < 0) {
		free(recording);
		return r;
	}
	recording->batch->pace.max_commands = SECTION_MAX_OPS;
	*out = recording->batch;
	return 0;
}

int vk_replay_open(struct driver_stream *base, const struct weir_op *op, struct vk_batch **out)
{
	struct vk_stream *stream = base->priv;
	struct wanted wanted = {
		.section = section_at(op->graph, base->replayed),
		.recorder = stream->recorder,
		.timed = base->timed,
		.start = { base->replayed, stream->partial },
	};
	struct recording *recording;
	int r = section_key(wanted.section, op, &wanted.key);

	if (r < 0)
		return r;
	recording = find_recording(stream, &wanted);
	if (!recording) {
		r = begin_recording(base, &wanted, out);
		if (r < 0)
			free(wanted.key);
		return r;
	}
	free(wanted.key);
	*out = recording->batch;
	reuse(*out, base);
	return 0;
}

/* Up to the next piece that can be used as it is, or until the batch is full. */
static int record_piece(struct vk_batch *batch, const struct weir_op *op)
{
	struct recording *recording = batch->recording;
	const size_t end = recordings_next_start(batch->recorder->recordings, &recording->is);
	size_t *index = &batch->base.stream->replayed;
	int r = 0;

	vk_label_begin(batch, &op->graph->object.label);
	while (*index < end && r == 0) {
		const struct weir_op *part = replay_op(op, *index);

		r = op_is_empty(part) ? 0 : vk_record(batch, part);
		if (r == 0)
			++*index;
	}
	if (r < 0 || batch->pace.probe)
		return r;
	recording_complete(recording, (struct position){ *index, batch->stream->partial });
	return 0;
}

/* Kept commands have their barriers, but the CPU's cache has to be cleaned each time. */
static int clean_frames(const struct recording *recording, const struct weir_op *op, size_t first)
{
	const size_t end = recording->end.index + (recording->end.partial ? 1 : 0);
	struct op_access access;

	for (size_t i = first; i < end; i++) {
		const struct weir_op *part = replay_op(op, i);

		if (op_is_empty(part))
			continue;
		op_for_each_access(access, part) {
			int r = vk_clean_cpu_cache(access.slice->buffer);

			if (r < 0)
				return r;
		}
	}
	return 0;
}

int vk_replay_add(struct vk_batch *batch, const struct weir_op *op)
{
	const struct recording *recording = batch->recording;
	uint32_t flags;

	if (!recording || batch->has_piece)
		return BATCH_FULL;
	batch->has_piece = true;
	if (!recording->complete)
		return record_piece(batch, op);
	flags = vk_replay_buffer_flags(recording->is.section, op);
	if (flags & BUFFER_IMPORTED) {
		int r = clean_frames(recording, op, batch->base.stream->replayed);

		if (r < 0)
			return r;
	}
	if (flags & BUFFER_EXPOSED)
		batch->stream->maps = true;
	batch->base.stream->replayed = recording->end.index;
	batch->stream->partial = recording->end.partial;
	return 0;
}

void vk_replay_retire(struct vk_batch *batch, bool ran)
{
	struct recording *recording = batch->recording;

	if (ran && recording->complete && vk_batch_rewind(batch))
		recordings_keep(batch->recorder->recordings, recording);
	else
		recording_destroy(recording);
}
