/* SPDX-License-Identifier: MIT */
/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef WEIR_TOOL_RANDOM_H
#define WEIR_TOOL_RANDOM_H

#include <stdint.h>

struct random {
	uint64_t state; /* starts as the seed */
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t z = random->state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

/* From 0 to @most. */
static inline uint64_t random_up_to(struct random *random, uint32_t most)
{
	return random_next(random) % ((uint64_t)most + 1);
}

static inline void random_fill(struct random *random, uint8_t *bytes, uint64_t size)
{
	for (uint64_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)random_next(random);
}

#endif
