// SPDX-License-Identifier: MIT
/* Seeded random programs: every kind of operation, on several streams, with fences between. */
#include "tools/weir/conformance/mirror.h"

#define SIZE (128 * KiB + 3)
#define N_STEPS 64
/* A slow device or link gets fewer programs. */
#define MIN_PROGRAMS 4
#define MAX_PROGRAMS 100
#define BUDGET_NS (8 * SEC)

/* If it is @stepwise, each step's result is waited for and compared. */
static int run_program(struct mirror *mirror, unsigned int seed, bool stepwise)
{
	struct weir_stream *stream = mirror->streams[0];
	struct random *random = &mirror->random;
	int r;

	random->state = seed;
	r = mirror_randomise(mirror);
	for (int i = 0; r == 0 && i < N_STEPS; i++) {
		const struct step step = mirror_random_step(mirror, false);

		/* Steps on one stream need barriers, and those on two need fences. */
		if (random_up_to(random, 2) == 0)
			stream = mirror->streams[random_up_to(random, N_STREAMS - 1)];
		r = mirror_run(mirror, stream, &step);
		if (r == 0 && random_up_to(random, 7) == 0)
			r = from_library(weir_stream_flush(stream));
		if (r == 0 && stepwise)
			r = mirror_compare(mirror);
	}
	return r < 0 ? r : mirror_compare(mirror);
}

/* A wrong byte gets copied on, so only a second, stepwise run can tell which step made it. */
static int explain(struct mirror *mirror, unsigned int seed)
{
	struct saved_error first;

	error_save(&first);
	if (weir_device_status(mirror->trial->target->device) == 0 &&
	    run_program(mirror, seed, true) == 0)
		error_set("%s; it is right if each operation is waited for", first.text);
	return fail_in(-EIO, "seed %u", seed);
}

static int run_programs(struct mirror *mirror)
{
	const int64_t deadline = deadline_after(BUDGET_NS);
	unsigned int count = 0;

	while (count < MIN_PROGRAMS || (count < MAX_PROGRAMS && now_ns() < deadline)) {
		if (run_program(mirror, ++count, false) < 0)
			return explain(mirror, count);
	}
	return trial_pass(mirror->trial, "seeds 1 to %u, each of %d operations on %d streams",
			  count, N_STEPS, N_STREAMS);
}

int conform_random(struct trial *trial)
{
	return mirror_check(trial, SIZE, -1, run_programs);
}
