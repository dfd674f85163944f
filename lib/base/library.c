// SPDX-License-Identifier: MIT
/* Opens a library, unless the program is static: glibc would let it, and crash in the library. */
#include <dlfcn.h>
#include <link.h>

#include "lib/base/library.h"
#include "lib/base/util.h"

/* The first object is the program, and any result but 0 ends the walk. */
static int find_interpreter(struct dl_phdr_info *object, size_t size UNUSED, void *user UNUSED)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		if (object->dlpi_phdr[i].p_type == PT_INTERP)
			return 1;
	}
	return -1;
}

void *library_open(const char *name, const char **problem)
{
	const bool is_static = dl_iterate_phdr(find_interpreter, NULL) < 0;
	void *library = is_static ? NULL : dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	if (!library)
		*problem = is_static ? "a program that is linked with -static cannot load it" :
				       dlerror();
	return library;
}
