/* SPDX-License-Identifier: MIT */
/* What the tap's parts share.  One lock covers them all, but for waits. */
#ifndef WEIR_TAP_INTERNAL_H
#define WEIR_TAP_INTERNAL_H

#include <dlfcn.h>
#include <sys/ioctl.h>

#include "lib/base/list.h"
#include "tests/shims/tap/tap.h"

/* The shim's function of this name, or else the C library's. */
#define NEXT(function)                                      \
	({                                                  \
		static void *_Atomic next;                  \
                                                            \
		if (!next)                                  \
			next = dlsym(RTLD_NEXT, #function); \
		(__typeof__(function) *)next;               \
	})

/* No Debian 12 package has all of the kernel's headers, so the requests are restated here. */
#define DRM_TYPE 'd'
#define DRIVER_NR(nr) (0x40 + (nr))

/* An answer that leaves the request to the shim.  The others are 0 and negative errnos. */
#define PASS_ON 1

static inline void *user_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

/* interfaces.c: a kernel driver's own requests */

struct interface {
	const char *shim;
	/* The request that makes a GEM object, and where its argument has the size and the handle.
	 */
	struct {
		unsigned int nr, size_at, size_width, handle_at;
	} create;
	/* How many jobs a request makes.  If any, it sets @kind. */
	unsigned int (*jobs)(unsigned int nr, const void *argument, const char **kind);
	int (*answer)(unsigned int nr, void *argument); /* may be NULL */
};

const struct interface *interface_find(const char *shim);

/* objects.c: GEM objects and dma-bufs */

int objects_answer(const struct interface *interface, int fd, unsigned long request,
		   void *argument);
void objects_forget(int fd);
void objects_take_counts(struct tap_counts *counts);

/* fences.c: syncobjs and sync_files */

/* Without the lock: holds up a request that waits for a paused GPU.  0 or -ETIME. */
int fences_await(unsigned long request, const void *argument);
int fences_answer(unsigned long request, void *argument);
/* One that has signalled. */
int sync_file_create(int32_t *out);

#endif
