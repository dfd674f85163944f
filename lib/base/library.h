/* SPDX-License-Identifier: MIT */
/* Shared libraries that are opened on first use. */
#ifndef WEIR_LIBRARY_H
#define WEIR_LIBRARY_H

/* As dlopen(), for good.  With NULL, *@problem says why until the thread's next such call. */
void *library_open(const char *name, const char **problem);

#endif
