// SPDX-License-Identifier: MIT
/* Counts the cache's entries, and removes the oldest. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/wire/codec.h"
#include "tools/daemon/quota.h"

#define COUNT_FILE "weir-cache-size"
#define BLOCK_SIZE (4 * KiB)
/* The cache leaves a twentieth of its disk free, or this much of a large one. */
#define RESERVE (256 * MiB)
/* For another worker's lock.  That one may have been stopped. */
#define PATIENCE (2 * SEC)

struct listed {
	int64_t used_at;
	uint64_t size;
	char path[2 * ENTRY_NAME_MAX];
};

int quota_init(struct quota *quota, int root, uint64_t limit)
{
	*quota = (struct quota){
		.root = root,
		.count = openat(root, COUNT_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600),
		.limit = limit,
	};
	return quota->count < 0 ? fail_errno("cannot open the cache's " COUNT_FILE) : 0;
}

void quota_fini(struct quota *quota)
{
	if (quota->count >= 0)
		close(quota->count);
	if (quota->root >= 0)
		close(quota->root);
}

static DIR *open_folder(int root, const char *name)
{
	const int fd = openat(root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !folder)
		close(fd);
	return folder;
}

static bool is_entry(const char *name)
{
	return strspn(name, "0123456789abcdef") == 2 * sizeof(struct weir_wire_digest) &&
	       name[2 * sizeof(struct weir_wire_digest)] == '.' && strlen(name) < ENTRY_NAME_MAX;
}

static int list_owner(int root, const char *owner, struct wire_bytes *list)
{
	DIR *folder = open_folder(root, owner);
	const struct dirent *file;
	int r = 0;

	while (r == 0 && folder && (file = readdir(folder))) {
		struct listed *entry;
		struct stat st;

		if (!is_entry(file->d_name) ||
		    fstatat(dirfd(folder), file->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		entry = wire_grow(list, sizeof(*entry));
		if (!entry) {
			r = -ENOMEM;
			break;
		}
		entry->used_at = (int64_t)((uint64_t)st.st_mtim.tv_sec * SEC + st.st_mtim.tv_nsec);
		entry->size = align_up(max_u64(st.st_size, 1), BLOCK_SIZE);
		snprintf(entry->path, sizeof(entry->path), "%.*s/%.*s", ENTRY_NAME_MAX - 1, owner,
			 ENTRY_NAME_MAX - 1, file->d_name);
	}
	if (folder)
		closedir(folder);
	return r;
}

static int list_all(int root, struct wire_bytes *list)
{
	DIR *folder = open_folder(root, ".");
	const struct dirent *owner;
	int r = 0;

	if (!folder)
		return fail_errno("cannot list the cache");
	while (r == 0 && (owner = readdir(folder))) {
		if (!strncmp(owner->d_name, OWNER_PREFIX, strlen(OWNER_PREFIX)))
			r = list_owner(root, owner->d_name, list);
	}
	closedir(folder);
	return r;
}

static int by_use(const void *a, const void *b)
{
	const struct listed *x = a, *y = b;

	return (x->used_at > y->used_at) - (x->used_at < y->used_at);
}

/* Sets *@total.  If @size more would not fit, frees some room besides, to last a while. */
static int recount(struct quota *quota, uint64_t size, uint64_t *total)
{
	const uint64_t target = remainder_of(quota->limit - quota->limit / 16, size);
	struct wire_bytes list = { 0 };
	const int r = list_all(quota->root, &list);
	struct listed *entries = (struct listed *)list.data;
	const size_t count = list.size / sizeof(*entries);

	*total = 0;
	for (size_t i = 0; i < count; i++)
		*total += entries[i].size;
	if (r == 0 && count && *total + size > quota->limit) {
		qsort(entries, count, sizeof(*entries), by_use);
		for (size_t i = 0; i<count && * total> target; i++) {
			if (unlinkat(quota->root, entries[i].path, 0) == 0 || errno == ENOENT)
				*total -= entries[i].size;
		}
	}
	wire_bytes_free(&list);
	quota->counted = r == 0;
	return r;
}

static int check_disk(const struct quota *quota, uint64_t size)
{
	struct statvfs disk;

	/* Some file systems have no size to tell. */
	if (fstatvfs(quota->root, &disk) < 0 || !disk.f_blocks)
		return 0;
	if ((uint64_t)disk.f_bavail * disk.f_frsize <
	    size + min_u64((uint64_t)disk.f_blocks * disk.f_frsize / 20, RESERVE))
		return fail(-ENOSPC, "its disk is nearly full");
	return 0;
}

static int take_room(struct quota *quota, uint64_t size)
{
	uint64_t total;
	int r = 0;

	if (!quota->counted || pread(quota->count, &total, sizeof(total), 0) != sizeof(total) ||
	    total > quota->limit - size)
		r = recount(quota, size, &total);
	if (r == 0)
		r = check_disk(quota, size);
	if (r != 0)
		return r;
	total += size;
	if (total > quota->limit)
		return fail(-ENOSPC, "cannot remove old entries");
	if (pwrite(quota->count, &total, sizeof(total), 0) != sizeof(total))
		return fail_errno("cannot write " COUNT_FILE);
	return 0;
}

static int lock(struct quota *quota)
{
	const int64_t deadline = deadline_after(quota->was_blocked ? 0 : PATIENCE);

	while (flock(quota->count, LOCK_EX | LOCK_NB) < 0) {
		quota->was_blocked = errno != EWOULDBLOCK || now_ns() >= deadline;
		if (quota->was_blocked)
			return fail_errno("cannot lock " COUNT_FILE);
		poll(NULL, 0, 1);
	}
	quota->was_blocked = false;
	return 0;
}

int quota_begin(struct quota *quota, uint64_t size)
{
	int r;

	size = align_up(size, BLOCK_SIZE);
	if (size > quota->limit)
		return fail(-ENOSPC, "an entry is larger than --cache-size");
	r = lock(quota);
	if (r < 0)
		return r;
	r = take_room(quota, size);
	if (r < 0)
		quota_end(quota);
	return r;
}

void quota_end(struct quota *quota)
{
	flock(quota->count, LOCK_UN);
}
