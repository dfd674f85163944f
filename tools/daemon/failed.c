// SPDX-License-Identifier: MIT
/* Keeps failures in a ring, where each new one takes the place of the oldest. */
#include "tools/daemon/failed.h"

void failed_add(struct failed_batches *failed, uint64_t number, int status)
{
	const size_t i = failed->count++ % MAX_FAILED;

	failed->at[i].number = number;
	failure_clear(&failed->at[i].failure);
	failure_catch(&failed->at[i].failure, status);
}

const struct failure *failed_find(const struct failed_batches *failed, uint64_t number)
{
	for (size_t i = 0; i < min_u64(failed->count, MAX_FAILED); i++) {
		if (failed->at[i].number == number)
			return &failed->at[i].failure;
	}
	return NULL;
}

void failed_fini(struct failed_batches *failed)
{
	for (size_t i = 0; i < min_u64(failed->count, MAX_FAILED); i++)
		failure_clear(&failed->at[i].failure);
}
