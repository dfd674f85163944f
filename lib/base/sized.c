// SPDX-License-Identifier: MIT
/* Copies structs between a caller of any release and this one. */
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/sized.h"

#define SIZED_MAX 4096

static int check_size(size_t size, const char *call)
{
	if (size == 0 || size > SIZED_MAX || size % sizeof(size_t))
		return fail(-EINVAL, "%s: the struct's size is %zu; set it to its sizeof", call,
			    size);
	return 0;
}

int sized_read(void *ours, size_t size, const void *theirs, const char *call)
{
	size_t their_size = theirs ? *(const size_t *)theirs : size;
	int r = check_size(their_size, call);

	if (r < 0)
		return r;
	for (size_t i = size; i < their_size; i++) {
		if (((const char *)theirs)[i])
			return fail(-EINVAL, "%s: the option at byte %zu is unknown to weir %s",
				    call, i, PACKAGE_VERSION);
	}
	memset(ours, 0, size);
	if (theirs)
		memcpy(ours, theirs, min_u64(size, their_size));
	*(size_t *)ours = size;
	return 0;
}

int sized_write(void *theirs, const void *ours, size_t size, const char *call)
{
	size_t their_size;
	int r;

	if (!theirs)
		return fail(-EINVAL, "%s: the struct to fill in is NULL", call);
	their_size = *(size_t *)theirs;
	r = check_size(their_size, call);
	if (r < 0)
		return r;
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, min_u64(size, their_size));
	*(size_t *)theirs = their_size;
	return 0;
}
