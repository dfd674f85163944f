// SPDX-License-Identifier: MIT
/* Buffers and fences that go to and come from other drivers.  The tap plays those. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/shims/drive.h"
#include "tests/shims/tap/tap.h"

/* 640 x 480 YUYV, and the page that drivers which read ahead need behind it. */
#define FRAME_SIZE (640 * 480 * 2)
#define PADDING (4 * KiB)

/* Every kind of access, from two queues where there are two. */
static void use_shared(const struct rig *rig, struct weir_buffer *shared)
{
	struct weir_fence *fence;

	must(weir_buffer_implicit_fence(shared, WEIR_ACCESS_WRITE, &fence));
	must(weir_stream_wait(rig->stream, fence));
	weir_fence_unref(fence);
	launch(rig, rig->stream, shared, rig->y, 0);
	must(weir_stream_copy_2d(rig->stream, rig->x, 0, 100, shared, 2, 1280, 100, 30));
	must(weir_stream_fill(rig->stream, shared, 1, 0, 1001));
	must(weir_stream_write(rig->stream, shared, 3, rig->host, 101));
	follow(rig->other, rig->stream);
	launch(rig, rig->other, rig->x, shared, 1);
	must(weir_stream_copy(rig->other, shared, 5, rig->y, 0, 999));
	must(weir_stream_read(rig->other, shared, 1, rig->host, 100 * KiB));
	must(weir_stream_sync(rig->other));
}

static const char *import_buffers(struct rig *rig)
{
	static const uint64_t offsets[] = { 0, SLICE_SIZE };

	if (!(rig->info.features & WEIR_FEATURE_DMA_BUF_IMPORT))
		return "the driver imports no dma-buf over this shim";
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		int fd = tap_dma_buf_create(FRAME_SIZE + PADDING);
		struct weir_buffer *frame;

		must(weir_buffer_import(rig->device, fd, offsets[i], FRAME_SIZE, &frame));
		close(fd);
		use_shared(rig, frame);
		weir_buffer_unref(frame);
	}
	return NULL;
}

static const char *export_buffers(struct rig *rig)
{
	static const uint32_t flags[] = { WEIR_BUFFER_SHAREABLE,
					  WEIR_BUFFER_SHAREABLE | WEIR_BUFFER_MAPPABLE };

	if (!(rig->info.features & WEIR_FEATURE_DMA_BUF_EXPORT))
		return "the driver exports no dma-buf over this shim";
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		struct weir_buffer *ours, *again;
		int fd;

		must(weir_buffer_create(rig->device, FRAME_SIZE + 1, flags[i], &ours));
		use_shared(rig, ours);
		must(weir_buffer_export(ours, &fd));
		if (flags[i] & WEIR_BUFFER_MAPPABLE && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
			die("a daemon's client could not map this buffer for writing");
		must(weir_buffer_import(rig->device, fd, 0, FRAME_SIZE, &again));
		close(fd);
		weir_buffer_unref(ours);
		use_shared(rig, again);
		weir_buffer_unref(again);
	}
	return NULL;
}

static const char *import_fences(struct rig *rig)
{
	int fd = must_sys(eventfd(0, EFD_CLOEXEC));
	struct weir_fence *fence;

	must(weir_fence_import(fd, &fence));
	launch(rig, rig->stream, rig->x, rig->y, 0);
	must(weir_stream_wait(rig->stream, fence));
	launch(rig, rig->stream, rig->y, rig->x, 0);
	must(weir_stream_flush(rig->stream));
	must_sys(eventfd_write(fd, 1));
	weir_fence_unref(fence);
	close(fd);
	return NULL;
}

/* Only work that has not ended gives a sync_file. */
static void export_pending(const struct rig *rig, struct weir_stream *stream,
			   struct weir_buffer *shared)
{
	struct weir_fence *fence;
	int fd;

	tap_set_paused(true);
	launch(rig, stream, rig->x, shared, 0);
	must(weir_stream_record(stream, &fence));
	must(weir_fence_export(fence, &fd));
	if (fd < 0)
		die("pending work gave no sync_file");
	close(fd);
	must(weir_buffer_attach_fence(shared, WEIR_ACCESS_WRITE, fence));
	tap_set_paused(false);
	must(weir_fence_wait(fence, WEIR_FOREVER));
	weir_fence_unref(fence);
}

static const char *export_fences(struct rig *rig)
{
	struct weir_buffer *shared;

	if (!(rig->info.features & WEIR_FEATURE_SYNC_FILE_EXPORT))
		return "the driver makes no sync_file over this shim";
	must(weir_buffer_create(rig->device, FRAME_SIZE, WEIR_BUFFER_SHAREABLE, &shared));
	export_pending(rig, rig->stream, shared);
	export_pending(rig, rig->other, shared);
	weir_buffer_unref(shared);
	return NULL;
}

static const char *syncobjs(struct rig *rig UNUSED)
{
	return "they involve the kernel alone, so check-guest tests them";
}

const struct exercise sharing_exercises[] = {
	{ "imported buffers", import_buffers },
	{ "exported buffers", export_buffers },
	{ "imported fences", import_fences },
	{ "exported fences", export_fences },
	{ "syncobjs", syncobjs },
	{ 0 },
};
