// SPDX-License-Identifier: MIT
/*
 * Follows GEM objects, and gives them the dma-bufs that the shims lack.  A dma-buf here is a memfd
 * with a known seal.  It does not share its object's bytes, which nothing computes anyway.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tests/shims/tap/internal.h"

#define GEM_CLOSE 0x09
#define PRIME_HANDLE_TO_FD 0x2d
#define PRIME_FD_TO_HANDLE 0x2e
#define DMA_BUF_EXPORT_SYNC_FILE 2

#define PANTHOR_REGISTERS_OFFSET (INT64_C(1) << 56)

#define GPU_PAGE (4 * KiB)
#define DMA_BUF_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct object {
	struct list link;
	int fd;
	uint32_t handle;
	uint64_t size;
	int dma_buf; /* or -1 */
};

struct prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

static struct list objects = LIST_INIT(objects);
static uint64_t held, peak;

int tap_dma_buf_create(uint64_t size)
{
	int fd = memfd_create("dma-buf", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) < 0 || fcntl(fd, F_ADD_SEALS, DMA_BUF_SEALS) < 0)
		abort();
	return fd;
}

static bool is_dma_buf(int fd)
{
	return fcntl(fd, F_GET_SEALS) == DMA_BUF_SEALS;
}

int fstatfs(int fildes, struct statfs *buf)
{
	int r = NEXT(fstatfs)(fildes, buf);

	if (r == 0 && is_dma_buf(fildes))
		buf->f_type = DMA_BUF_MAGIC;
	return r;
}

/* The shim gives every Mali device one page for its registers, which the first to close unmaps. */
void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	if (offset == PANTHOR_REGISTERS_OFFSET)
		return NEXT(mmap64)(NULL, len, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return NEXT(mmap64)(addr, len, prot, flags, fd, offset);
}

static struct object *find(int fd, uint32_t handle)
{
	struct object *object;

	list_for_each(object, &objects, link)
		if (object->fd == fd && object->handle == handle)
			return object;
	return NULL;
}

static void forget(struct object *object)
{
	held -= object->size;
	list_remove(&object->link);
	if (object->dma_buf >= 0)
		NEXT(close)(object->dma_buf);
	free(object);
}

void objects_forget(int fd)
{
	struct object *object;

	list_for_each(object, &objects, link)
		if (object->fd == fd)
			forget(object);
}

void objects_take_counts(struct tap_counts *counts)
{
	counts->held = held;
	counts->peak = peak;
	peak = held;
}

/* All of these processors are little-endian, so a size of any width is copied from its start. */
static struct object *create(const struct interface *interface, int fd, unsigned long request,
			     char *argument)
{
	struct object *object = calloc(1, sizeof(*object));
	uint64_t size = 0;

	memcpy(&size, argument + interface->create.size_at, interface->create.size_width);
	if (!object || NEXT(ioctl)(fd, request, argument)) {
		free(object);
		return NULL;
	}
	*object = (struct object){ .fd = fd, .size = align_up(size, GPU_PAGE), .dma_buf = -1 };
	memcpy(&object->handle, argument + interface->create.handle_at, sizeof(object->handle));
	list_prepend(&objects, &object->link);
	held += object->size;
	peak = max_u64(peak, held);
	return object;
}

static int export(int fd, struct prime_handle *prime)
{
	struct object *object = find(fd, prime->handle);
	char path[32];

	if (!object)
		return -ENOENT;
	if (object->dma_buf < 0)
		object->dma_buf = tap_dma_buf_create(object->size);
	/* As in the kernel, only one that is asked for with O_RDWR can be mapped for writing. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", object->dma_buf);
	prime->fd = open(path, (int)prime->flags & (O_RDWR | O_CLOEXEC));
	return prime->fd < 0 ? -errno : 0;
}

/* A device has one handle for each dma-buf, however often it is imported. */
static struct object *find_imported(int fd, ino_t inode)
{
	struct object *object;
	struct stat st;

	list_for_each(object, &objects, link)
		if (object->fd == fd && fstat(object->dma_buf, &st) == 0 && st.st_ino == inode)
			return object;
	return NULL;
}

static int import(const struct interface *interface, int fd, struct prime_handle *prime)
{
	uint64_t argument[8] = { 0 };
	struct object *object;
	struct stat st;

	if (!is_dma_buf(prime->fd) || fstat(prime->fd, &st) < 0)
		return -EINVAL;
	object = find_imported(fd, st.st_ino);
	if (!object) {
		memcpy((char *)argument + interface->create.size_at, &st.st_size,
		       interface->create.size_width);
		object = create(interface, fd, _IOWR(DRM_TYPE, interface->create.nr, argument),
				(char *)argument);
		if (!object)
			return -ENOMEM;
		object->dma_buf = dup(prime->fd);
	}
	prime->handle = object->handle;
	return 0;
}

/* Its other users have always finished. */
static int answer_for_dma_buf(unsigned int nr, void *argument)
{
	struct {
		uint32_t flags;
		int32_t fd;
	} *sync_file = argument;

	return nr == DMA_BUF_EXPORT_SYNC_FILE ? sync_file_create(&sync_file->fd) : 0;
}

int objects_answer(const struct interface *interface, int fd, unsigned long request, void *argument)
{
	const unsigned int nr = _IOC_NR(request);
	struct object *object;

	if (_IOC_TYPE(request) == DMA_BUF_BASE && is_dma_buf(fd))
		return answer_for_dma_buf(nr, argument);
	if (_IOC_TYPE(request) != DRM_TYPE)
		return PASS_ON;
	if (nr == interface->create.nr)
		return create(interface, fd, request, argument) ? 0 : -ENOMEM;
	switch (nr) {
	case GEM_CLOSE:
		object = find(fd, *(const uint32_t *)argument);
		if (object)
			forget(object);
		return PASS_ON;
	case PRIME_HANDLE_TO_FD:
		return export(fd, argument);
	case PRIME_FD_TO_HANDLE:
		return import(interface, fd, argument);
	default:
		return PASS_ON;
	}
}
