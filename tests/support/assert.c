// SPDX-License-Identifier: MIT
/* Assertions that say what was found and what was expected. */
#include <string.h>

#include "tests/support.h"

#define fail_at(file, line, ...) _ck_assert_failed(file, line, "failed", __VA_ARGS__)

static const char *status_name(int status)
{
	if (status < 0)
		return strerror(-status);
	return status ? "not a status" : "success";
}

void test_assert_error(const char *file, int line, const char *call, int actual, int status,
		       const char *words)
{
	if (actual != status)
		fail_at(file, line, "%s: %d (%s), not %d (%s); last error: %s", call, actual,
			status_name(actual), status, status_name(status), weir_last_error());
	if (words && !strstr(weir_last_error(), words))
		fail_at(file, line, "%s: \"%s\" lacks \"%s\"", call, weir_last_error(), words);
}

void test_assert_contains(const char *file, int line, const char *text, const char *words)
{
	if (!text || !strstr(text, words))
		fail_at(file, line, "\"%.2000s\" lacks \"%s\"", text ? text : "(null)", words);
}

void test_assert_bytes(const char *file, int line, const char *name, const void *actual,
		       const void *expected, size_t size)
{
	const uint8_t *have = actual, *want = expected;
	size_t i = 0;

	if (!size || !memcmp(have, want, size))
		return;
	while (i < size - 1 && have[i] == want[i])
		i++;
	fail_at(file, line, "%s: byte %zu of %zu is 0x%02x, not 0x%02x", name, i, size, have[i],
		want[i]);
}

void test_assert_filled(const char *file, int line, const char *name, const void *actual,
			uint8_t value, size_t size)
{
	const uint8_t *have = actual;
	size_t i = 0;

	if (!size || (have[0] == value && !memcmp(have, have + 1, size - 1)))
		return;
	while (i < size - 1 && have[i] == value)
		i++;
	fail_at(file, line, "%s: byte %zu of %zu is 0x%02x, not 0x%02x", name, i, size, have[i],
		value);
}

void test_assert_sys(const char *file, int line, const char *call, int64_t result)
{
	if (result < 0)
		fail_at(file, line, "%s: %s", call, strerror(errno));
}
