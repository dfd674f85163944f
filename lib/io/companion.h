/* SPDX-License-Identifier: MIT */
/*
 * A child that lives as long as this process wants it to, such as ssh.  It stays in the
 * terminal's foreground, to ask for a password, and so gets every Ctrl-C.  It ignores those,
 * since the program may handle them, and gets SIGTERM instead when this process dies.
 */
#ifndef WEIR_IO_COMPANION_H
#define WEIR_IO_COMPANION_H

#include <pthread.h>
#include <semaphore.h>
#include <sys/types.h>

struct io_companion {
	pid_t pid; /* 0 if there is none */
	/* Linux sends that signal when the thread that forked ends, so one is kept for it. */
	pthread_t parent;
	sem_t released;
};

/* Starts @argv, by $PATH and without a shell, on these three descriptors. */
int io_companion_start(struct io_companion *companion, const char *const argv[], int input,
		       int output, int errors);
/* Once it has ended, or if it never started. */
void io_companion_fini(struct io_companion *companion);

#endif
