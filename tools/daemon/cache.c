// SPDX-License-Identifier: MIT
/* Finds, reads and writes the cache's entries. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/io/digest.h"
#include "tools/daemon/cache.h"
#include "tools/daemon/log.h"
#include "tools/daemon/quota.h"

struct cache {
	int folder;		 /* the owner's */
	struct weir_device *cpu; /* which loads the entries */

	pthread_mutex_t mutex; /* over the rest */
	struct quota quota;
	bool warned;
};

struct name {
	char text[ENTRY_NAME_MAX];
};

static struct name name_for(const struct weir_wire_digest *digest, const char *kind)
{
	struct name name;
	size_t at = 0;

	for (size_t i = 0; i < sizeof(digest->bytes); i++)
		at += snprintf(name.text + at, sizeof(name.text) - at, "%02x", digest->bytes[i]);
	snprintf(name.text + at, sizeof(name.text) - at, ".%s", kind);
	return name;
}

int cache_open_folder(const char *path)
{
	char *copy = strdup(path);
	int fd;

	if (!copy)
		return fail_memory();
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
	free(copy);
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return fail_errno("cannot make the cache's folder %s", path);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? fail_errno("cannot open the cache's folder %s", path) : fd;
}

static int open_parts(struct cache *cache, const char *path, uint64_t limit, const char *owner)
{
	const int root = cache_open_folder(path);
	const int r = root < 0 ? root : quota_init(&cache->quota, root, limit);
	struct stat st;

	if (r < 0)
		return r;
	mkdirat(root, owner, 0700);
	cache->folder = openat(root, owner, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (cache->folder < 0 || fstat(cache->folder, &st) < 0)
		return fail_errno("cannot open %s/%s", path, owner);
	/* Whoever can put a module there has it skip validation. */
	if (st.st_uid != geteuid() || st.st_mode & (S_IWGRP | S_IWOTH))
		return fail(-EACCES, "another user can write to %s/%s", path, owner);
	return from_library(weir_device_open("cpu", &cache->cpu));
}

int cache_open(const char *path, uint64_t limit, const char *owner, struct cache **out)
{
	struct cache *cache = malloc(sizeof(*cache));
	int r;

	if (!cache)
		return fail_memory();
	*cache = (struct cache){ .folder = -1, .quota = { .root = -1, .count = -1 } };
	pthread_mutex_init(&cache->mutex, NULL);
	r = io_digest_probe() ?: open_parts(cache, path, limit, owner);
	if (r < 0)
		cache_close(cache);
	else
		*out = cache;
	return r;
}

void cache_close(struct cache *cache)
{
	if (!cache)
		return;
	weir_device_unref(cache->cpu);
	if (cache->folder >= 0)
		close(cache->folder);
	quota_fini(&cache->quota);
	pthread_mutex_destroy(&cache->mutex);
	free(cache);
}

static int open_entry(const struct cache *cache, const struct name *name)
{
	return openat(cache->folder, name->text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

uint64_t cache_find(struct cache *cache, const struct weir_wire_digest *digest, const char *kind)
{
	const struct name name = name_for(digest, kind);
	const int fd = open_entry(cache, &name);
	uint64_t size = 0;
	struct stat st;

	if (fd < 0)
		return 0;
	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode)) {
		size = st.st_size;
		/* The entry that was used longest ago is the first to go. */
		futimens(fd, NULL);
	}
	close(fd);
	return size;
}

void cache_prefetch(struct cache *cache, const struct weir_wire_digest *digest, const char *kind)
{
	const struct name name = name_for(digest, kind);
	const int fd = open_entry(cache, &name);

	if (fd < 0)
		return;
	posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
	close(fd);
}

static int load(struct cache *cache, int fd, void *memory, size_t size)
{
	struct weir_stream *stream = NULL;
	struct weir_buffer *buffer;
	int r = weir_buffer_wrap(cache->cpu, memory, size, 0, NULL, &buffer);

	if (r == 0)
		r = weir_stream_create(cache->cpu, 0, &stream);
	if (r == 0)
		r = weir_stream_load(stream, buffer, 0, fd, 0, size) ?: weir_stream_sync(stream);
	weir_stream_unref(stream);
	weir_buffer_unref(buffer);
	return from_library(r);
}

static int verify(const void *bytes, size_t size, const struct weir_wire_digest *expected)
{
	struct weir_wire_digest found;
	const int r = io_digest(bytes, size, &found);

	if (r == 0 && memcmp(&found, expected, sizeof(found)) != 0)
		return fail(-EIO, "it is damaged");
	return r;
}

bool cache_read(struct cache *cache, const struct weir_wire_digest *digest, const char *kind,
		void *memory, size_t size)
{
	const struct name name = name_for(digest, kind);
	const int fd = open_entry(cache, &name);
	const bool sound = fd >= 0 && load(cache, fd, memory, size) == 0 &&
			   verify(memory, size, digest) == 0;

	if (fd >= 0)
		close(fd);
	if (fd >= 0 && !sound) {
		log_line("dropped %s from the cache: %s", name.text, error_text());
		unlinkat(cache->folder, name.text, 0);
	}
	if (!sound)
		memset(memory, 0, size);
	return sound;
}

static int write_entry(const struct cache *cache, const struct name *name, const char *bytes,
		       size_t size)
{
	int fd, r = 0;

	unlinkat(cache->folder, name->text, 0);
	fd = openat(cache->folder, name->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno("cannot create an entry");
	for (size_t done = 0; r == 0 && done < size;) {
		const ssize_t n = write(fd, bytes + done, size - done);

		if (n <= 0)
			r = fail_errno("cannot write an entry");
		done += n;
	}
	close(fd);
	if (r < 0)
		unlinkat(cache->folder, name->text, 0);
	return r;
}

void cache_keep(struct cache *cache, const char *kind, const void *bytes, size_t size)
{
	struct weir_wire_digest digest;
	int r = io_digest(bytes, size, &digest);

	pthread_mutex_lock(&cache->mutex);
	if (r == 0)
		r = quota_begin(&cache->quota, size);
	if (r == 0) {
		const struct name name = name_for(&digest, kind);

		r = write_entry(cache, &name, bytes, size);
		quota_end(&cache->quota);
	}
	if (r < 0 && !cache->warned)
		log_line("warning: the cache does not keep all that it is sent: %s", error_text());
	cache->warned |= r < 0;
	pthread_mutex_unlock(&cache->mutex);
}
