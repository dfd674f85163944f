// SPDX-License-Identifier: MIT
/* The linker's --wrap sends libweir's calls here, and __real_*() on to the C library. */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/util.h"
#include "tests/boards/starve.h"

static atomic_long countdown, live;
static atomic_bool lasting;
static const char *_Atomic victim;

void starve_at(unsigned long nth, bool for_good)
{
	victim = NULL;
	lasting = for_good;
	countdown = nth;
}

const char *starve_victim(void)
{
	return victim;
}

long starve_live(void)
{
	return live;
}

static bool refuse(const char *function)
{
	if (atomic_fetch_sub(&countdown, 1) != 1 && !(lasting && victim))
		return false;
	victim = function;
	errno = ENOMEM;
	return true;
}

#define WRAPPER(type, name, ...)         \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

#define ALLOCATE(name, ...) (refuse(#name) ? NULL : counted(__real_##name(__VA_ARGS__)))

static void *counted(void *block)
{
	live += block != NULL;
	return block;
}

WRAPPER(void *, malloc, size_t size)
{
	return ALLOCATE(malloc, size);
}

WRAPPER(void *, calloc, size_t count, size_t size)
{
	return ALLOCATE(calloc, count, size);
}

WRAPPER(void *, aligned_alloc, size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, alignment, size);
}

WRAPPER(char *, strdup, const char *text)
{
	return ALLOCATE(strdup, text);
}

WRAPPER(void *, realloc, void *old, size_t size)
{
	bool replaces = old;
	void *block = ALLOCATE(realloc, old, size);

	live -= block && replaces;
	return block;
}

WRAPPER(void *, reallocarray, void *old, size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? NULL : __wrap_realloc(old, total);
}

static int PRINTF(2, 0) print_new(char **out, const char *format, va_list args)
{
	int length = refuse("asprintf") ? -1 : vasprintf(out, format, args);

	live += length >= 0;
	return length;
}

WRAPPER(int, asprintf, char **out, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = print_new(out, format, args);
	va_end(args);
	return length;
}

/* What _FORTIFY_SOURCE makes of asprintf(). */
WRAPPER(int, __asprintf_chk, char **out, UNUSED int flag, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = print_new(out, format, args);
	va_end(args);
	return length;
}

WRAPPER(void, free, void *block)
{
	live -= block != NULL;
	__real_free(block);
}
