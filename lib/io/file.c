// SPDX-License-Identifier: MIT
/* The files that queued loads and stores hold, and what can be found out about them. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/file-private.h"
#include "lib/io/held-fd.h"

#define CACHE_SAMPLES 3

/* Every file that is held.  The mutex also guards their counts and reopened descriptors. */
static struct list held = LIST_INIT(held);
static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;

struct path {
	char text[256];
};

static struct path proc_path(int fd)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static struct path name_of(int fd)
{
	struct path link = proc_path(fd), name = { "" };

	if (readlink(link.text, name.text, sizeof(name.text) - 1) <= 0)
		return (struct path){ "the file" };
	text_make_printable(name.text);
	return name;
}

static int refuse(int code, int fd, const char *why)
{
	struct path name = name_of(fd);

	return fail(code, "descriptor %d (%s) %s", fd, name.text, why);
}

static bool allows(int flags, int access)
{
	return !(flags & O_PATH) &&
	       ((flags & O_ACCMODE) == access || (flags & O_ACCMODE) == O_RDWR);
}

static int inspect(int fd, struct io_file *file)
{
	file->flags = fcntl(fd, F_GETFL);
	if (file->flags < 0 || fstat(fd, &file->stat) < 0)
		return fail_errno("descriptor %d", fd);

	if (S_ISDIR(file->stat.st_mode))
		return refuse(-EISDIR, fd, "is a directory");
	if (file->write && !allows(file->flags, O_WRONLY))
		return refuse(-EBADF, fd, "is not open for writing");
	if (!file->write && !allows(file->flags, O_RDONLY))
		return refuse(-EBADF, fd, "is not open for reading");
	if (!(io_file_is_storage(file) || S_ISCHR(file->stat.st_mode)) ||
	    lseek(fd, 0, SEEK_CUR) < 0)
		return refuse(-ESPIPE, fd, "is not seekable: it has no offsets");
	if (file->write && (file->flags & O_APPEND))
		return refuse(-EINVAL, fd, "is O_APPEND, which would ignore the offset");
	return 0;
}

static bool interchangeable(const struct io_file *a, const struct io_file *b)
{
	return io_file_is_storage(a) && a->stat.st_dev == b->stat.st_dev &&
	       a->stat.st_ino == b->stat.st_ino && a->write == b->write && a->flags == b->flags;
}

/* A reference to a file that is already held and will do for @wanted, or NULL. */
static struct io_file *find_held(const struct io_file *wanted)
{
	struct io_file *file;

	pthread_mutex_lock(&held_mutex);
	list_for_each(file, &held, link) {
		if (interchangeable(file, wanted)) {
			file->refs++;
			break;
		}
	}
	pthread_mutex_unlock(&held_mutex);
	return file;
}

/* A forked child may close the descriptors that it inherited, so it shares none of them. */
static void forget_held(void)
{
	pthread_mutex_init(&held_mutex, NULL);
	list_init(&held);
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_held);
}

int io_file_open(int fd, bool write, struct io_file **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct io_file found = { .refs = 1, .write = write }, *file;
	int r = inspect(fd, &found);

	if (r < 0)
		return r;
	pthread_once(&once, watch_forks);
	*out = find_held(&found);
	if (*out)
		return 0;

	found.fd = io_held_fd_open(fd);
	if (found.fd < 0)
		return found.fd;
	file = malloc(sizeof(*file));
	if (!file) {
		io_held_fd_close(found.fd);
		return fail_memory();
	}
	*file = found;
	pthread_mutex_lock(&held_mutex);
	list_prepend(&held, &file->link);
	pthread_mutex_unlock(&held_mutex);
	*out = file;
	return 0;
}

void io_file_get(struct io_file *file)
{
	pthread_mutex_lock(&held_mutex);
	file->refs++;
	pthread_mutex_unlock(&held_mutex);
}

void io_file_put(struct io_file *file)
{
	bool last;

	if (!file)
		return;
	pthread_mutex_lock(&held_mutex);
	last = --file->refs == 0;
	if (last)
		list_remove(&file->link);
	pthread_mutex_unlock(&held_mutex);
	if (!last)
		return;
	io_held_fd_close(file->fd);
	free(file);
}

static int reopen(const struct io_file *file, enum io_reopen how)
{
	struct path path = proc_path(file->fd);
	int flags = O_CLOEXEC | (file->flags & (O_SYNC | O_NOATIME)), fd;

	if (!io_file_is_storage(file))
		return -EINVAL;
	flags |= file->write ? O_WRONLY : O_RDONLY;
	if (how == IO_REOPEN_DIRECT)
		flags |= O_DIRECT;
	fd = open(path.text, flags);
	if (fd < 0)
		return -errno;
	/* A load can do without. */
	if (!file->write && io_fd_is_scarce(fd)) {
		close(fd);
		return -EMFILE;
	}
	return fd;
}

/* A reference to the descriptor that is there, else to @fresh unless that is negative. */
static int share_reopened(struct io_reopened *reopened, int fresh)
{
	int fd;

	pthread_mutex_lock(&held_mutex);
	if (!reopened->refs)
		reopened->fd = fresh;
	fd = reopened->fd;
	if (fd >= 0)
		reopened->refs++;
	pthread_mutex_unlock(&held_mutex);
	return fd;
}

int io_file_reopened_get(struct io_file *file, enum io_reopen how)
{
	int fresh, fd = share_reopened(&file->reopened[how], -1);

	if (fd >= 0)
		return fd;
	/* Not under the mutex, since opening may be slow.  Another transfer may get there first. */
	fresh = reopen(file, how);
	fd = share_reopened(&file->reopened[how], fresh);
	if (fresh >= 0 && fd != fresh)
		close(fresh);
	return fd;
}

void io_file_reopened_put(struct io_file *file, enum io_reopen how)
{
	struct io_reopened *reopened = &file->reopened[how];
	int unused = -1;

	pthread_mutex_lock(&held_mutex);
	if (--reopened->refs == 0)
		unused = reopened->fd;
	pthread_mutex_unlock(&held_mutex);
	if (unused >= 0)
		close(unused);
}

size_t io_file_direct_alignment(const struct io_file *file UNUSED)
{
#ifdef STATX_DIOALIGN
	struct statx info;

	if (statx(file->fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &info) == 0 &&
	    (info.stx_mask & STATX_DIOALIGN) && info.stx_dio_offset_align)
		return max_u64(info.stx_dio_offset_align, info.stx_dio_mem_align);
#endif
	return sysconf(_SC_PAGESIZE);
}

static bool page_is_resident(int fd, uint64_t offset)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *map = mmap(NULL, page, PROT_NONE, MAP_SHARED, fd, (off_t)align_down(offset, page));
	unsigned char state = 1;

	if (map != MAP_FAILED) {
		mincore(map, page, &state);
		munmap(map, page);
	}
	return state & 1;
}

static bool page_reads_at_once(int fd, uint64_t offset)
{
	char byte;
	struct iovec one = { &byte, 1 };

	/* Not every libc wraps it.  The offset goes in halves; a 64-bit kernel ignores the upper.
	 */
	return syscall(SYS_preadv2, (long)fd, &one, 1L, (long)offset, (long)(offset >> 32),
		       (long)RWF_NOWAIT) >= 0 ||
	       errno != EAGAIN;
}

bool io_file_is_cached(const struct io_file *file, int fd, uint64_t offset, uint64_t size)
{
	/* mincore() tells everyone but a file's owner that all of it is cached. */
	uid_t user = geteuid();
	bool owner = user == 0 || user == file->stat.st_uid;
	uint64_t step = size / CACHE_SAMPLES;
	int cached = 0;

	for (int i = 0; i < CACHE_SAMPLES; i++, offset += step) {
		if (owner)
			cached += page_is_resident(fd, offset + step / 2);
		else /* Asking this way fetches the page, so ask about another one each time. */
			cached += page_reads_at_once(fd, offset + now_ns() % (step + 1));
	}
	return cached > CACHE_SAMPLES / 2;
}

int io_file_fail(const struct io_file *file, int code, uint64_t offset)
{
	struct path name = name_of(file->fd);

	return fail_system(code, "cannot %s %s at offset %" PRIu64, file->write ? "write" : "read",
			   name.text, offset);
}

int io_file_fail_short(const struct io_file *file, uint64_t end)
{
	struct path name = name_of(file->fd);
	struct stat now;

	if (fstat(file->fd, &now) == 0 && S_ISREG(now.st_mode) && (uint64_t)now.st_size < end)
		return fail(-ENODATA, "%s ended early: it has %" PRIu64 " bytes, not %" PRIu64,
			    name.text, (uint64_t)now.st_size, end);
	return fail(-ENODATA, "%s ended early, before byte %" PRIu64, name.text, end);
}
