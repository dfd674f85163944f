// SPDX-License-Identifier: MIT
/* Scratch folders and files for tests. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support.h"
#include "tests/support/scratch.h"

/* Kept on a list, so that a leak checker sees them as in use. */
struct path {
	struct path *next;
	char text[];
};

static pthread_mutex_t paths_lock = PTHREAD_MUTEX_INITIALIZER;
static struct path *paths;
static char scratch[PATH_MAX];

bool scratch_create(void)
{
	const char *base = getenv("TMPDIR");

	snprintf(scratch, sizeof(scratch), "%s/weir-XXXXXX", base && *base ? base : "/tmp");
	if (mkdtemp(scratch))
		return true;
	perror(scratch);
	return false;
}

static int remove_entry(const char *path, UNUSED const struct stat *stat, UNUSED int type,
			UNUSED struct FTW *walk)
{
	if (remove(path) < 0)
		perror(path);
	return 0;
}

void scratch_remove(void)
{
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static char *join(const char *folder, const char *name)
{
	size_t size = strlen(folder) + strlen(name) + 2;
	struct path *path = malloc(sizeof(*path) + size);

	ck_assert_ptr_nonnull(path);
	snprintf(path->text, size, "%s/%s", folder, name);
	pthread_mutex_lock(&paths_lock);
	path->next = paths;
	paths = path;
	pthread_mutex_unlock(&paths_lock);
	return path->text;
}

const char *test_dir(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static const char *dir;

	pthread_mutex_lock(&lock);
	if (!dir)
		dir = mkdtemp(join(scratch, "XXXXXX"));
	pthread_mutex_unlock(&lock);
	ck_assert_msg(dir, "cannot make a folder in '%s': %s", scratch, strerror(errno));
	return dir;
}

const char *test_path(const char *name)
{
	return join(test_dir(), name);
}

const char *test_source_path(const char *name)
{
	const char *folder = getenv("abs_top_srcdir");

	return join(folder ? folder : TOP_SRCDIR, name);
}

const char *test_build_path(const char *name)
{
	const char *folder = getenv("abs_top_builddir");

	return join(folder ? folder : TOP_BUILDDIR, name);
}

static void write_all(int fd, const uint8_t *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pwrite(fd, data + done, size - done, (off_t)done);

		assert_sys(n);
		done += n;
	}
}

const char *test_write_file(const char *name, const void *data, size_t size)
{
	const char *path = test_path(name);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	ck_assert_msg(fd >= 0, "%s: %s", path, strerror(errno));
	write_all(fd, data, size);
	assert_sys(close(fd));
	return path;
}

void *test_read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t done = 0, room = 0;
	char *data = NULL;
	ssize_t n;

	ck_assert_msg(fd >= 0, "%s: %s", path, strerror(errno));
	do {
		if (done == room) {
			char *larger;

			room = room ? 2 * room : 4096;
			larger = realloc(data, room);
			ck_assert_ptr_nonnull(larger);
			data = larger;
		}
		n = read(fd, data + done, room - done);
		assert_sys(n);
		done += n;
	} while (n > 0);
	close(fd);
	data[done] = '\0';
	if (size)
		*size = done;
	return data;
}

int test_temp_file(const void *data, size_t size)
{
	char *path = join(test_dir(), "XXXXXX");
	int fd = mkostemp(path, O_CLOEXEC);

	ck_assert_msg(fd >= 0, "%s: %s", path, strerror(errno));
	assert_sys(unlink(path));
	write_all(fd, data, size);
	return fd;
}

void test_evict(int fd)
{
	assert_sys(fdatasync(fd));
	assert_ok(-posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
}

size_t test_cached_bytes(int fd)
{
	size_t page = getpagesize(), n_pages, count = 0;
	unsigned char *states;
	struct stat file;
	void *map;

	assert_sys(fstat(fd, &file));
	n_pages = align_up(file.st_size, page) / page;
	states = malloc(n_pages);
	map = mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, fd, 0);
	ck_assert(states && map != MAP_FAILED);
	assert_sys(mincore(map, file.st_size, states));
	for (size_t i = 0; i < n_pages; i++)
		count += states[i] & 1;
	munmap(map, file.st_size);
	free(states);
	return count * page;
}
