// SPDX-License-Identifier: MIT
/* weir doctor: what the kernel and this process's limits allow. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "tools/weir/common/device.h"
#include "tools/weir/common/temporary.h"
#include "tools/weir/doctor/doctor.h"
#include "tools/weir/doctor/self-test.h"

/* Room for the rings of many loads at once.  The old default, 64 KiB, holds a few. */
#define ENOUGH_MEMLOCK MiB
#define HUGE_PAGE_SETTING "/sys/kernel/mm/transparent_hugepage/enabled"

void check_system(struct exam *exam)
{
	/* Only these, and never WEIR_KEY: the report gets pasted in public. */
	static const char *const variables[] = {
		"WEIR_DEBUG",
		"VK_DRIVER_FILES",
		"VK_ICD_FILENAMES",
		"VK_INSTANCE_LAYERS",
	};
	struct utsname system = {};

	uname(&system);
	found(exam, VERDICT_OK, "weir %s on %s %s %s, %s pages", weir_version(), system.sysname,
	      system.release, system.machine, format_size(sysconf(_SC_PAGESIZE)).text);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value && *value)
			found(exam, VERDICT_OK, "%s=%s", variables[i], value);
	}
}

/* Files are read on this machine whatever the device, so the cpu device can stand for it. */
void check_io_uring(struct exam *exam)
{
	struct target target;
	const char *why;

	/* The finding says what the library's warning would. */
	setenv("WEIR_LOG", "error", 0);
	if (from_library(target_open(&target, "cpu")) < 0 || self_test_files(&target) < 0) {
		found(exam, VERDICT_FAILURE, "a file does not load: %s", error_text());
		advise(exam, "if it does with WEIR_DEBUG=no-uring, keep that set and report this");
	} else if ((why = weir_device_fallback(target.device, WEIR_FALLBACK_NO_URING))) {
		found(exam, VERDICT_WARNING, "%s", why);
		advise(exam, "files still load, through threads; io_uring needs Linux 5.6, "
			     "kernel.io_uring_disabled=0 and a seccomp profile that allows it");
	} else {
		found(exam, VERDICT_OK, "a file was stored and loaded through it");
	}
	target_close(&target);
}

void check_memlock(struct exam *exam)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY) {
		found(exam, VERDICT_OK, "no limit");
	} else if (limit.rlim_cur >= ENOUGH_MEMLOCK) {
		found(exam, VERDICT_OK, "the limit is %s", format_size(limit.rlim_cur).text);
	} else {
		found(exam, VERDICT_WARNING,
		      "the limit is %s, and io_uring's rings may count against it",
		      format_size(limit.rlim_cur).text);
		advise(exam, "raise it: ulimit -l 8192, or LimitMEMLOCK=8M in a unit");
	}
}

void check_huge_pages(struct exam *exam)
{
	FILE *file = fopen(HUGE_PAGE_SETTING, "re");
	char setting[16];
	bool known = file && fscanf(file, "%*[^[][%15[a-z]", setting) == 1;

	/* The choice is the word in brackets, which may be the first. */
	if (file && !known)
		known = fscanf(file, "[%15[a-z]", setting) == 1;
	if (file)
		fclose(file);

	if (!known) {
		found(exam, VERDICT_WARNING, "the kernel shows no transparent huge pages");
		advise(exam, "large loads are faster with CONFIG_TRANSPARENT_HUGEPAGE");
	} else if (!strcmp(setting, "never")) {
		found(exam, VERDICT_WARNING, "they are set to 'never', which slows large loads");
		advise(exam, "as root: echo madvise >" HUGE_PAGE_SETTING);
	} else if (prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL) == 1) {
		found(exam, VERDICT_WARNING,
		      "they are off for this process, which slows large loads");
		advise(exam, "start it from a parent that does not set PR_SET_THP_DISABLE");
	} else {
		found(exam, VERDICT_OK, "they are set to '%s'", setting);
	}
}

/* As the library would: makes the folder, and writes a file in it. */
static bool can_write_cache(const char *parent, const char *folder)
{
	bool written;
	int fd, error;

	if ((mkdir(parent, 0700) && errno != EEXIST) || (mkdir(folder, 0700) && errno != EEXIST))
		return false;
	fd = scratch_open(folder);
	if (fd < 0)
		return false;
	written = write(fd, "", 1) == 1;
	error = errno;
	close(fd);
	errno = error;
	return written;
}

void check_cache(struct exam *exam)
{
	const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	char *parent, *folder;

	if (cache_home && *cache_home == '/') {
		parent = format_text("%s", cache_home);
	} else if (home && *home == '/') {
		parent = format_text("%s/.cache", home);
	} else {
		found(exam, VERDICT_WARNING, "neither XDG_CACHE_HOME nor HOME names a folder");
		advise(exam, "set one, or kernels are compiled anew at every start");
		return;
	}
	folder = format_text("%s/weir", parent);
	if (can_write_cache(parent, folder)) {
		found(exam, VERDICT_OK, "%s can be written", folder);
	} else {
		found(exam, VERDICT_WARNING, "cannot write in %s: %m", folder);
		advise(exam, "point XDG_CACHE_HOME at a folder that can be written, or kernels are "
			     "compiled anew at every start");
	}
	free(folder);
	free(parent);
}
