// SPDX-License-Identifier: MIT
/*
 * Keeps a list of the temporary files, which an interrupt removes before it ends the process.
 * Blocking the signal is not enough: it would go to one of a Vulkan driver's threads instead.  So
 * any other thread passes it on to the main one, which can block it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/weir/common/temporary.h"
#include "tools/weir/common/text.h"

static const int interrupts[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU,
};

static struct list temporaries = LIST_INIT(temporaries); /* changed only while uninterrupted */

static void on_interrupt(int number)
{
	const pid_t process = getpid();
	const int saved = errno;
	struct temporary *temporary;

	if (syscall(SYS_gettid) == process) {
		list_for_each(temporary, &temporaries, link)
			unlink(temporary->path);
		signal(number, SIG_DFL);
	}
	syscall(SYS_tgkill, process, process, number);
	errno = saved;
}

void uninterrupted_begin(sigset_t *saved)
{
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART }, old;

	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++)
		sigaddset(&action.sa_mask, interrupts[i]);
	pthread_sigmask(SIG_BLOCK, &action.sa_mask, saved);

	/* One that is ignored, as under nohup, stays so. */
	for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++) {
		if (sigaction(interrupts[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(interrupts[i], &action, NULL);
	}
}

void uninterrupted_end(const sigset_t *saved)
{
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

int temporary_open(struct temporary *temporary, const char *folder)
{
	char *path = format_text("%s/.weir-XXXXXX", folder);
	sigset_t saved;
	int fd;

	uninterrupted_begin(&saved);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0) {
		temporary->path = path;
		list_append(&temporaries, &temporary->link);
	} else {
		free(path);
	}
	uninterrupted_end(&saved);
	return fd;
}

static void forget(struct temporary *temporary)
{
	list_remove(&temporary->link);
	free(temporary->path);
	temporary->path = NULL;
}

int temporary_rename(struct temporary *temporary, const char *path)
{
	sigset_t saved;
	int r;

	uninterrupted_begin(&saved);
	r = rename(temporary->path, path);
	if (r == 0)
		forget(temporary);
	uninterrupted_end(&saved);
	return r;
}

void temporary_remove(struct temporary *temporary)
{
	sigset_t saved;

	if (!temporary->path)
		return;
	uninterrupted_begin(&saved);
	unlink(temporary->path);
	forget(temporary);
	uninterrupted_end(&saved);
}

/* Not O_TMPFILE, which several of the file systems on boards lack. */
int scratch_open(const char *folder)
{
	struct temporary temporary = {};
	const int fd = temporary_open(&temporary, folder);

	temporary_remove(&temporary);
	return fd;
}

const char *scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

bool scratch_is_on_disk(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) == 0 && (uint32_t)fs.f_type != TMPFS_MAGIC &&
	       (uint32_t)fs.f_type != RAMFS_MAGIC;
}
