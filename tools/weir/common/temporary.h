/* SPDX-License-Identifier: MIT */
/*
 * Temporary files that no interrupt leaves behind.  An interrupt is a signal that is sent to end
 * the process, such as SIGINT, SIGTERM or SIGHUP.  All of this is for the main thread only.
 */
#ifndef WEIR_TOOL_TEMPORARY_H
#define WEIR_TOOL_TEMPORARY_H

#include <signal.h>

#include "lib/base/list.h"

/* Between these, which may nest, an interrupt waits. */
void uninterrupted_begin(sigset_t *saved);
void uninterrupted_end(const sigset_t *saved);

struct temporary {
	struct list link;
	char *path; /* NULL while there is no file */
};

/* Makes a hidden file in @folder.  Returns its descriptor, or -1 with errno. */
int temporary_open(struct temporary *temporary, const char *folder);
/* Renames the file to @path, after which it is no longer temporary.  0, or -1 with errno. */
int temporary_rename(struct temporary *temporary, const char *path);
/* Removes the file, if there is one. */
void temporary_remove(struct temporary *temporary);

/* A descriptor for a new, empty file in @folder that has no name, or -1 with errno. */
int scratch_open(const char *folder);
/* Where large scratch files go: $TMPDIR, else /var/tmp, which is seldom in memory. */
const char *scratch_folder(void);
/* Whether the file @fd is on storage, and so can leave the page cache. */
bool scratch_is_on_disk(int fd);

#endif
