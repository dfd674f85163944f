// SPDX-License-Identifier: MIT
/*
 * Chooses how each part of a transfer moves.  What is in the page cache comes
 * from there.  The rest of a large load is read directly, so that it leaves no
 * second copy in memory.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/bounce.h"
#include "lib/io/method.h"

/* How much of a file one look at the page cache speaks for. */
#define WINDOW_SIZE (16 * MiB)

void io_report_fallback(const struct io_transfer_opts *opts, enum weir_fallback fallback)
{
	char reason[ERROR_MAX];

	snprintf(reason, sizeof(reason), "%s", error_text());
	if (opts->fell_back)
		opts->fell_back(opts->user, fallback, reason);
}

/* The file's descriptor has the flags that the caller's has now, which may not suit. */
static int choose_descriptors(struct io_methods *methods)
{
	struct io_file *file = methods->file;
	const int flags = fcntl(file->fd, F_GETFL);
	const bool appends = file->write && (flags & O_APPEND);
	int fd;

	if (!appends && !(flags & O_DIRECT))
		return 0;

	fd = io_file_reopened_get(file, IO_REOPEN_BUFFERED);
	if (fd >= 0) {
		methods->buffered_fd = fd;
	} else if (appends) {
		return fail_system(fd, "the descriptor has become O_APPEND and cannot be reopened");
	} else if (!file->write) {
		methods->buffered_fd = -1;
		methods->direct_fd = file->fd;
	}
	return 0;
}

int io_methods_init(struct io_methods *methods, struct io_file *file,
		    const struct io_transfer_opts *opts)
{
	bool large_load = !file->write && io_file_is_storage(file) && opts->size >= IO_DIRECT_MIN;
	int r;

	*methods = (struct io_methods){
		.file = file,
		.opts = opts,
		.buffered_fd = file->fd,
		.direct_fd = -1,
	};
	r = choose_descriptors(methods);
	if (r < 0)
		return r;
	if (large_load || methods->buffered_fd < 0)
		methods->alignment = io_file_direct_alignment(file);
	methods->may_direct = large_load && methods->alignment <= IO_BOUNCE_SIZE;
	methods->may_in_place = methods->may_direct && !opts->fork_unsafe;
	return 0;
}

void io_methods_fini(struct io_methods *methods)
{
	struct io_file *file = methods->file;

	if (methods->direct_fd >= 0 && methods->direct_fd != file->fd)
		io_file_reopened_put(file, IO_REOPEN_DIRECT);
	if (methods->buffered_fd >= 0 && methods->buffered_fd != file->fd)
		io_file_reopened_put(file, IO_REOPEN_BUFFERED);
}

bool io_methods_prefer_direct(struct io_methods *methods, uint64_t offset)
{
	if (!methods->may_direct || methods->buffered_fd < 0)
		return false;
	if (offset >= methods->window_end) {
		uint64_t left = methods->opts->offset + methods->opts->size - offset;
		/* The last window takes in a remainder that is too small for one of its own. */
		uint64_t size = left < WINDOW_SIZE + IO_DIRECT_MIN ? left : WINDOW_SIZE;

		methods->window_cached = io_file_is_cached(methods->file, methods->buffered_fd,
							   offset, size);
		methods->window_end = offset + size;
	}
	return !methods->window_cached;
}

static bool open_direct(struct io_methods *methods)
{
	int fd;

	if (methods->direct_fd >= 0)
		return true;
	fd = io_file_reopened_get(methods->file, IO_REOPEN_DIRECT);
	if (fd < 0) {
		methods->may_direct = false;
		error_set("a file cannot be reopened with O_DIRECT through /proc/self/fd");
		error_append(fd);
		io_report_fallback(methods->opts, WEIR_FALLBACK_BUFFERED);
		return false;
	}
	methods->direct_fd = fd;
	return true;
}

/*
 * Only whole pages are read in place.  A page that the range shares with other
 * memory may be the heap's, which a fork() during the read makes copy-on-write.
 */
static enum io_method choose_direct(const struct io_methods *methods, struct io_range *range)
{
	const uintptr_t address = (uintptr_t)range->memory;
	const size_t unit = max_u64(methods->alignment, sysconf(_SC_PAGESIZE));
	const size_t head = align_up(address, unit) - address;
	const bool aligned_alike = address % methods->alignment ==
				   range->offset % methods->alignment;

	if (!methods->may_in_place || !aligned_alike || range->size < head + unit)
		return IO_BOUNCED;
	if (head) {
		range->size = head;
		return IO_BOUNCED;
	}
	range->size = align_down(range->size, unit);
	return IO_IN_PLACE;
}

enum io_method io_methods_choose(struct io_methods *methods, bool prefer_direct,
				 struct io_range *range)
{
	if (methods->buffered_fd < 0)
		return IO_BOUNCED;
	if (prefer_direct && methods->may_direct && open_direct(methods))
		return choose_direct(methods, range);
	return IO_BUFFERED;
}
