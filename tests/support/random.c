// SPDX-License-Identifier: MIT
/* Seeded random numbers for tests. */
#include <stdlib.h>
#include <string.h>

#include "tests/support.h"

uint64_t test_seed(void)
{
	const char *text = getenv("WEIR_TEST_SEED");
	uint64_t seed;
	char *end;

	if (!text || !*text)
		return 1;
	seed = strtoull(text, &end, 0);
	ck_assert_msg(!*end, "WEIR_TEST_SEED: '%s' is not a number", text);
	return seed;
}

/* SplitMix64. */
uint64_t test_random_next(struct test_random *random)
{
	uint64_t bits = random->state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

uint64_t test_random_below(struct test_random *random, uint64_t limit)
{
	return test_random_next(random) % limit;
}

void test_random_fill(struct test_random *random, void *data, size_t size)
{
	struct test_random local = *random;
	uint8_t *at = data;
	uint64_t bits;

	for (; size >= sizeof(bits); at += sizeof(bits), size -= sizeof(bits)) {
		bits = test_random_next(&local);
		memcpy(at, &bits, sizeof(bits));
	}
	bits = test_random_next(&local);
	if (size)
		memcpy(at, &bits, size);
	*random = local;
}

void *test_random_bytes(uint64_t seed, size_t size)
{
	struct test_random random = { seed };
	void *data = malloc(size ? size : 1);

	ck_assert_ptr_nonnull(data);
	test_random_fill(&random, data, size);
	return data;
}
