// SPDX-License-Identifier: MIT
/* Imports or copies frames. */
#include <errno.h>
#include <gst/allocators/allocators.h>
#include <sys/stat.h>

#include "upload.h"

#define MAX_IMPORTS 32 /* more than a decoder's pool has frames */
#define ALIGNMENT 256  /* of a slice, on any device */

/* The buffer keeps its dma-buf alive, so no other gets that inode. */
struct import {
	dev_t filesystem;
	ino_t inode;
	struct weir_buffer *buffer;
};

static void import_free(void *data)
{
	struct import *import = data;

	weir_buffer_unref(import->buffer);
	g_free(import);
}

bool uploader_open(struct uploader *uploader, GstElement *element, struct weir_device *device,
		   GError **error)
{
	*uploader = (struct uploader){ .element = element, .device = device };
	return weir_stream_create(device, 0, &uploader->stream) == 0 || fail_weir(error);
}

void uploader_forget(struct uploader *uploader)
{
	g_queue_clear_full(&uploader->imports, import_free);
	uploader->cannot_import = false;
}

void uploader_close(struct uploader *uploader)
{
	uploader_forget(uploader);
	for (int i = 0; i < MAX_IN_FLIGHT; i++)
		weir_buffer_unref(uploader->copies[i]);
	weir_stream_unref(uploader->stream);
	*uploader = (struct uploader){};
}

/* @shift takes an offset in the GstBuffer to one in @buffer. */
static void place(struct upload *upload, const struct layout *layout, int index,
		  struct weir_buffer *buffer, int64_t shift)
{
	const struct component *component = &layout->components[index];
	uint64_t start = (component->start + shift) / ALIGNMENT * ALIGNMENT;
	uint64_t end = (component->end + shift + 3) / 4 * 4;

	upload->slices[index] = (struct weir_slice){ buffer, start, end - start };
	upload->offsets[index] = component->offset + shift - start;
}

static int wait_for(struct weir_stream *stream, struct weir_fence *fence)
{
	int status = weir_stream_wait(stream, fence);

	weir_fence_unref(fence);
	return status;
}

static void give_up_importing(struct uploader *uploader, const char *reason)
{
	uploader->cannot_import = true;
	GST_ELEMENT_WARNING(uploader->element, RESOURCE, READ,
			    ("copying dma-buf frames: %s", reason), (NULL));
}

/* A pool hands out the same few dma-bufs again and again, and each is imported just once. */
static struct weir_buffer *import_once(struct uploader *uploader, int fd)
{
	struct import import;
	struct stat file;

	if (fstat(fd, &file) < 0) {
		give_up_importing(uploader, g_strerror(errno));
		return NULL;
	}
	for (GList *link = uploader->imports.head; link; link = link->next) {
		const struct import *known = link->data;

		if (known->filesystem == file.st_dev && known->inode == file.st_ino) {
			g_queue_unlink(&uploader->imports, link);
			g_queue_push_head_link(&uploader->imports, link);
			return known->buffer;
		}
	}

	import = (struct import){ .filesystem = file.st_dev, .inode = file.st_ino };
	if (weir_buffer_import(uploader->device, fd, 0, WEIR_WHOLE, &import.buffer) < 0) {
		give_up_importing(uploader, weir_last_error());
		return NULL;
	}
	g_queue_push_head(&uploader->imports, g_memdup2(&import, sizeof(import)));
	if (uploader->imports.length > MAX_IMPORTS)
		import_free(g_queue_pop_tail(&uploader->imports));
	return import.buffer;
}

/* False if the frame has to be copied. */
static bool import_frame(struct uploader *uploader, GstBuffer *buffer, const struct layout *layout,
			 struct upload *upload)
{
	for (int i = 0; i < 3; i++) {
		const struct component *component = &layout->components[i];
		struct weir_buffer *imported;
		unsigned int index, count;
		GstMemory *memory;
		size_t skip;

		gst_buffer_find_memory(buffer, component->start, component->end - component->start,
				       &index, &count, &skip);
		memory = gst_buffer_peek_memory(buffer, index);
		if (!gst_is_dmabuf_memory(memory) || uploader->cannot_import)
			return false;
		if (count > 1) {
			give_up_importing(uploader, "a plane lies in more than one of them");
			return false;
		}
		imported = import_once(uploader, gst_dmabuf_memory_get_fd(memory));
		if (!imported)
			return false;
		place(upload, layout, i, imported,
		      (int64_t)(memory->offset + skip) - component->start);
	}
	return true;
}

/* A decoder or a GPU may pass a frame on before it has finished writing it. */
static bool wait_for_writers(const struct upload *upload, struct weir_stream *stream,
			     GError **error)
{
	for (int i = 0; i < 3; i++) {
		struct weir_buffer *buffer = upload->slices[i].buffer;
		struct weir_fence *written;

		if (i > 0 && buffer == upload->slices[i - 1].buffer)
			continue;
		if (weir_buffer_implicit_fence(buffer, WEIR_ACCESS_READ, &written) < 0 ||
		    wait_for(stream, written) < 0)
			return fail_weir(error);
	}
	return true;
}

/* Memory by memory, since mapping a GstBuffer that has several would copy them to join them. */
static bool write_range(struct uploader *uploader, GstBuffer *buffer, int64_t start, int64_t end,
			struct weir_buffer *copy, struct upload *upload, GError **error)
{
	unsigned int index, count;
	size_t skip;

	gst_buffer_find_memory(buffer, start, end - start, &index, &count, &skip);
	upload->maps = g_array_new(false, false, sizeof(GstMapInfo));
	for (int64_t at = start; at < end; index++, skip = 0) {
		GstMapInfo map;
		size_t size;

		if (!gst_memory_map(gst_buffer_peek_memory(buffer, index), &map, GST_MAP_READ))
			return fail(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
				    "a frame can be neither imported nor mapped");
		g_array_append_val(upload->maps, map);
		size = MIN(map.size - skip, (size_t)(end - at));
		if (weir_stream_write(uploader->stream, copy, at - start, map.data + skip, size) <
		    0)
			return fail_weir(error);
		at += size;
	}
	return true;
}

static bool copy_frame(struct uploader *uploader, GstBuffer *buffer, const struct layout *layout,
		       struct weir_stream *stream, struct upload *upload, GError **error)
{
	struct weir_buffer **copy = &uploader->copies[uploader->turn++ % MAX_IN_FLIGHT];
	int64_t start = G_MAXINT64, end = 0;
	struct weir_fence *copied;
	uint64_t size;

	for (int i = 0; i < 3; i++) {
		start = MIN(start, layout->components[i].start);
		end = MAX(end, layout->components[i].end);
	}
	size = (end - start + 3) / 4 * 4;
	if (!*copy || weir_buffer_size(*copy) < size) {
		weir_buffer_unref(*copy);
		if (weir_buffer_create(uploader->device, size, 0, copy) < 0)
			return fail_weir(error);
	}
	for (int i = 0; i < 3; i++)
		place(upload, layout, i, *copy, -start);

	if (!write_range(uploader, buffer, start, end, *copy, upload, error))
		return false;
	if (weir_stream_record(uploader->stream, &copied) < 0 || wait_for(stream, copied) < 0 ||
	    weir_stream_flush(uploader->stream) < 0)
		return fail_weir(error);
	return true;
}

bool upload_queue(struct uploader *uploader, GstBuffer *buffer, const struct layout *layout,
		  struct weir_stream *stream, struct upload *upload, GError **error)
{
	if (import_frame(uploader, buffer, layout, upload))
		return wait_for_writers(upload, stream, error);
	return copy_frame(uploader, buffer, layout, stream, upload, error);
}

void upload_release(struct upload *upload)
{
	for (unsigned int i = 0; upload->maps && i < upload->maps->len; i++) {
		GstMapInfo *map = &g_array_index(upload->maps, GstMapInfo, i);

		gst_memory_unmap(map->memory, map);
	}
	g_clear_pointer(&upload->maps, g_array_unref);
}
