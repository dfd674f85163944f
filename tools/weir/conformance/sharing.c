// SPDX-License-Identifier: MIT
/* Dma-bufs and sync_files, which the device exports and then takes back as another driver's. */
#include <stdlib.h>
#include <unistd.h>

#include "tools/weir/conformance/mirror.h"

#define SIZE (256 * KiB)
#define OFFSET (64 * KiB) /* of the import, within the dma-buf */

/* Buffer A reaches buffer B only if @in and @out, at their offsets, are the same memory. */
static int pass_through(struct mirror *mirror, struct weir_buffer *in, uint64_t in_offset,
			struct weir_buffer *out, uint64_t out_offset)
{
	const struct step effect = { STEP_COPY, PLACE_B, PLACE_A, .size = SIZE };
	struct weir_stream *stream = mirror->streams[0];

	if (mirror_randomise(mirror) < 0)
		return -EIO;
	if (weir_stream_copy(stream, in, in_offset, mirror->buffers[PLACE_A], 0, SIZE) ||
	    weir_stream_sync(stream) ||
	    weir_stream_copy(stream, mirror->buffers[PLACE_B], 0, out, out_offset, SIZE))
		return library_failed();
	mirror_expect(mirror, &effect);
	return mirror_compare(mirror);
}

static int share_buffer(struct mirror *mirror)
{
	struct weir_device *device = mirror->trial->target->device;
	struct weir_buffer *own, *imported = NULL;
	int fd = -1, r = 0;

	if (weir_buffer_create(device, OFFSET + SIZE, WEIR_BUFFER_SHAREABLE, &own) ||
	    weir_buffer_export(own, &fd) || weir_buffer_import(device, fd, OFFSET, SIZE, &imported))
		r = library_failed();
	if (r == 0)
		r = pass_through(mirror, own, OFFSET, imported, 0);
	if (r == 0)
		r = pass_through(mirror, imported, 0, own, OFFSET);
	if (fd >= 0)
		close(fd);
	weir_buffer_unref(imported);
	weir_buffer_unref(own);
	return r < 0 ? fail_in(r, "a dma-buf") : 0;
}

/* Work that the host still holds has no sync_file yet. */
static int export_fence(struct weir_fence *fence, int *fd)
{
	int r;

	while ((r = weir_fence_export(fence, fd)) == -EAGAIN)
		weir_fence_wait(fence, MSEC);
	return r;
}

/* Only the sync_file orders the second stream's copy behind the first's. */
static int share_fence(struct mirror *mirror, bool *exported)
{
	const struct step first = { STEP_COPY, PLACE_B, PLACE_A, .size = SIZE };
	const struct step second = { STEP_COPY, PLACE_MAPPABLE, PLACE_B, .size = SIZE };
	struct weir_fence *own = NULL, *imported = NULL;
	int fd = -1, r = mirror_randomise(mirror);

	if (r == 0)
		r = mirror_queue(mirror, mirror->streams[0], &first);
	if (r == 0 && (weir_stream_record(mirror->streams[0], &own) || export_fence(own, &fd)))
		r = library_failed();
	if (fd >= 0) {
		*exported = true;
		if (weir_fence_import(fd, &imported) ||
		    weir_stream_wait(mirror->streams[1], imported))
			r = library_failed();
		close(fd);
	}
	weir_fence_unref(imported);
	weir_fence_unref(own);
	if (r == 0)
		r = mirror_queue(mirror, mirror->streams[1], &second);
	mirror_expect(mirror, &first);
	mirror_expect(mirror, &second);
	if (r == 0)
		r = mirror_compare(mirror);
	return r < 0 ? fail_in(r, "a sync_file") : 0;
}

static bool can_share_buffers(const struct trial *trial)
{
	return trial_has(trial, WEIR_FEATURE_DMA_BUF_EXPORT | WEIR_FEATURE_DMA_BUF_IMPORT);
}

static int run_sharing(struct mirror *mirror)
{
	struct trial *trial = mirror->trial;
	bool exported = false;
	char *done = NULL;
	int r = 0;

	if (can_share_buffers(trial)) {
		r = share_buffer(mirror);
		append_text(&done, "; ", "a dma-buf exported and imported");
	}
	if (trial_has(trial, WEIR_FEATURE_SYNC_FILE_EXPORT)) {
		/* A fence that has already signalled gives no descriptor. */
		for (int i = 0; r == 0 && i < 8; i++)
			r = share_fence(mirror, &exported);
		append_text(&done, "; ",
			    exported ? "a sync_file exported and waited for" :
				       "fences ended too soon to give a sync_file");
	}
	if (r == 0)
		r = trial_pass(trial, "%s", done);
	free(done);
	return r;
}

int conform_sharing(struct trial *trial)
{
	if (!can_share_buffers(trial) && !trial_has(trial, WEIR_FEATURE_SYNC_FILE_EXPORT))
		return trial_skip(trial, "this device has no dma-buf or sync_file to take back");
	return mirror_check(trial, SIZE, -1, run_sharing);
}
