/* SPDX-License-Identifier: MIT */
/* Child processes, such as the SPIR-V validator. */
#ifndef WEIR_IO_CHILD_H
#define WEIR_IO_CHILD_H

#include <sys/types.h>

/*
 * Starts @argv, by $PATH and without a shell, on these three descriptors and with
 * no signal blocked or ignored.
 */
int io_spawn(const char *const argv[], int input, int output, int errors, pid_t *pid);

#endif
