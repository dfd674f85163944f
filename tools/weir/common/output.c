// SPDX-License-Identifier: MIT
/* Writes files so that a failure or an interrupt leaves the old files as they were. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/weir/common/output.h"
#include "tools/weir/common/text.h"

#define MAX_LINKS 40

static int cannot_write(const struct output *output)
{
	return complain("cannot write %s: %m", output->path);
}

/* @name in the folder of @path. */
static char *beside(const char *path, const char *name)
{
	char *copy = format_text("%s", path);
	char *result = format_text("%s/%s", dirname(copy), name);

	free(copy);
	return result;
}

/* As realpath(), but the file, or what a link leads to, need not exist yet. */
static char *resolve(const char *path)
{
	char *next = format_text("%s", path), *folder, *real, *result = NULL;
	char link[PATH_MAX];

	for (int i = 0; i < MAX_LINKS; i++) {
		ssize_t length = readlink(next, link, sizeof(link) - 1);
		char *old = next;

		if (length < 0)
			break;
		link[length] = '\0';
		next = link[0] == '/' ? format_text("%s", link) : beside(old, link);
		free(old);
	}
	folder = beside(next, ".");
	real = realpath(folder, NULL);
	if (real)
		result = format_text("%s/%s", real, basename(next));
	free(real);
	free(folder);
	free(next);
	return result;
}

static bool is_stdout(const struct output *output)
{
	struct stat out;

	return output->exists && !fstat(STDOUT_FILENO, &out) && out.st_dev == output->old.st_dev &&
	       out.st_ino == output->old.st_ino;
}

static bool names_folder(const struct output *output)
{
	const char *slash = strrchr(output->path, '/');

	if (output->exists)
		return S_ISDIR(output->old.st_mode);
	return slash && !slash[1];
}

static int prepare(struct output *output)
{
	const char *path = output->path;
	char *folder;
	int r = 0;

	output->exists = !stat(path, &output->old);
	if (!output->exists && errno != ENOENT)
		return cannot_write(output);
	if (names_folder(output)) {
		errno = EISDIR;
		return cannot_write(output);
	}
	if (is_stdout(output))
		return 0;
	if (output->exists && access(path, W_OK))
		return cannot_write(output);
	if (output->exists && !S_ISREG(output->old.st_mode))
		return 0;

	output->file = resolve(path);
	if (!output->file)
		return cannot_write(output);
	folder = beside(output->file, "");
	if (access(folder, W_OK)) {
		if (!output->exists || !output->may_overwrite)
			r = complain("cannot write %s: its folder %s: %m", path, folder);
		free(output->file);
		output->file = NULL;
	}
	free(folder);
	return r;
}

int outputs_init(struct output *outputs, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if (prepare(&outputs[i]) < 0)
			return -1;
		for (size_t j = 0; outputs[i].file && j < i; j++) {
			if (outputs[j].file && !strcmp(outputs[i].file, outputs[j].file))
				return complain("two outputs would go to %s", outputs[i].path);
		}
	}
	return 0;
}

static int write_and_close(const struct output *output, int fd)
{
	int r = output->write(output, fd);

	if (r == 0 && output->file && fsync(fd))
		r = cannot_write(output);
	if (close(fd) && r == 0)
		r = cannot_write(output);
	return r;
}

static int write_in_place(const struct output *output)
{
	int fd = is_stdout(output) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
				     open(output->path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? cannot_write(output) : write_and_close(output, fd);
}

/* As far as this user and this file system allow, the new file is owned as the old one was. */
static void set_access(const struct output *output, int fd)
{
	mode_t mask = umask(0), mode = output->exists ? output->old.st_mode & 0777 : 0666 & ~mask;

	umask(mask);
	/* If the group cannot be kept, its permissions must not pass to another. */
	if (output->exists && fchown(fd, output->old.st_uid, output->old.st_gid) &&
	    fchown(fd, -1, output->old.st_gid))
		mode &= ~S_IRWXG;
	fchmod(fd, mode);
}

static int write_temporary(struct output *output)
{
	char *folder = beside(output->file, ".");
	const int fd = temporary_open(&output->temporary, folder);

	free(folder);
	if (fd < 0)
		return cannot_write(output);
	set_access(output, fd);
	return write_and_close(output, fd);
}

static int rename_all(struct output *outputs, size_t n)
{
	sigset_t saved;
	int r = 0;

	/* An interrupt would leave some outputs new and others old. */
	uninterrupted_begin(&saved);
	for (size_t i = 0; r == 0 && i < n; i++) {
		if (outputs[i].file && temporary_rename(&outputs[i].temporary, outputs[i].file))
			r = cannot_write(&outputs[i]);
	}
	uninterrupted_end(&saved);
	return r;
}

int outputs_write(struct output *outputs, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if (!outputs[i].file && write_in_place(&outputs[i]) < 0)
			return -1;
	}
	for (size_t i = 0; i < n; i++) {
		if (outputs[i].file && write_temporary(&outputs[i]) < 0)
			return -1;
	}
	return rename_all(outputs, n);
}

void outputs_fini(struct output *outputs, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		temporary_remove(&outputs[i].temporary);
		free(outputs[i].file);
	}
}
