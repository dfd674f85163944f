// SPDX-License-Identifier: MIT
/* Linked with -static, it must be refused a library, which glibc would have given it. */
#include <stdio.h>

#include "lib/base/library.h"

int main(void)
{
	const char *problem = "opened";

	library_open("libm.so.6", &problem);
	return puts(problem) < 0;
}
