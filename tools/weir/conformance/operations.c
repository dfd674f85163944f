// SPDX-License-Identifier: MIT
/* Each kind of operation on its own: large, at odd sizes and offsets, and on a real file. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/weir/common/temporary.h"
#include "tools/weir/conformance/mirror.h"

#define PAGE (4 * KiB)
/* Several pieces of staging, and several batches on a link. */
#define LARGE (5 * MiB / 4)
/* More than the whole of a stage's ring.  A network is spared that. */
#define LOCAL_FILE (7 * MiB)

static int run_alone(struct mirror *mirror, enum step_kind kind, uint64_t to_offset,
		     uint64_t from_offset, uint64_t size)
{
	const struct step step = mirror_step(mirror, kind, to_offset, from_offset, size);
	const int r = mirror_run(mirror, mirror->streams[0], &step);

	return r < 0 ? r : mirror_compare_place(mirror, step.to);
}

/* What the host stores reaches the device, and the other way round, with no flush. */
static int use_mapping(struct mirror *mirror)
{
	const uint64_t half = mirror->size / 2;
	const struct step out = { STEP_COPY, PLACE_A, PLACE_MAPPABLE, .size = half };
	const struct step back = { STEP_COPY, PLACE_MAPPABLE, PLACE_A, half, 0, .size = half };
	uint8_t *expected = mirror->expected[PLACE_MAPPABLE];
	void *mapping;

	if (weir_buffer_map(mirror->buffers[PLACE_MAPPABLE], &mapping))
		return library_failed();
	random_fill(&mirror->random, expected, half);
	memcpy(mapping, expected, half);
	if (mirror_run(mirror, mirror->streams[0], &out) < 0 ||
	    mirror_run(mirror, mirror->streams[0], &back) < 0 ||
	    mirror_compare_place(mirror, PLACE_A) < 0)
		return -EIO;
	if (memcmp(mapping, expected, mirror->size))
		return fail(-EIO, "a mapping does not show what the device copied to its buffer");
	return 0;
}

static int run_each_kind(struct mirror *mirror)
{
	const bool can_map = !trial_has(mirror->trial, WEIR_FEATURE_REMOTE);
	int r = mirror_compare_place(mirror, PLACE_A);

	if (r < 0)
		return fail_in(r, "writing and reading back");
	for (enum step_kind kind = 0; r == 0 && kind < N_STEP_KINDS; kind++) {
		if (mirror_can_run(mirror, kind))
			r = run_alone(mirror, kind, PAGE, 2 * PAGE, LARGE);
	}
	if (r == 0 && can_map)
		r = use_mapping(mirror);
	if (r == 0)
		r = mirror_compare(mirror);
	if (r < 0)
		return r;
	return trial_pass(mirror->trial,
			  "write, read, copy, 2D copy, fill, %sload, store, callback%s",
			  mirror->kernel ? "launch, " : "", can_map ? ", mapping" : "");
}

int conform_operations(struct trial *trial)
{
	return mirror_check(trial, LARGE + 3 * PAGE, -1, run_each_kind);
}

static int run_odd_sizes(struct mirror *mirror)
{
	/* Around a word, a cache line, a page and the largest copy that rides in a batch. */
	static const uint32_t sizes[] = { 1, 2, 3, 5, 63, 257, 4095, 4097, 65535, 65537 };
	static const struct {
		uint32_t to, from;
	} offsets[] = { { 0, 1 }, { 1, 0 }, { 2, 2 }, { 4095, 259 } };
	unsigned int count = 0;
	int r = 0;

	for (enum step_kind kind = 0; r == 0 && kind < N_STEP_KINDS; kind++) {
		if (!mirror_can_run(mirror, kind))
			continue;
		/* Fills leave runs of one value, in which a misplaced copy would not show. */
		r = mirror_randomise(mirror);
		for (size_t i = 0; r == 0 && i < ARRAY_SIZE(sizes); i++) {
			for (size_t j = 0; r == 0 && j < ARRAY_SIZE(offsets); j++, count++)
				r = run_alone(mirror, kind, offsets[j].to, offsets[j].from,
					      sizes[i]);
		}
		if (r == 0)
			r = mirror_compare(mirror);
	}
	if (r < 0)
		return r;
	return trial_pass(mirror->trial, "%u operations of 1 to 65537 bytes, at odd offsets",
			  count);
}

int conform_odd_sizes(struct trial *trial)
{
	return mirror_check(trial, 72 * KiB + 1, -1, run_odd_sizes);
}

static int drop_from_cache(int fd)
{
	if (fdatasync(fd))
		return fail_errno("cannot write the file out");
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

static int store_and_load(struct mirror *mirror, uint64_t offset, uint64_t file_offset,
			  uint64_t size)
{
	int r = run_alone(mirror, STEP_STORE, file_offset, offset, size);

	if (r == 0)
		r = run_alone(mirror, STEP_LOAD, offset + PAGE, file_offset, size);
	if (r < 0)
		return r;
	r = drop_from_cache(mirror->fd);
	if (r == 0)
		r = run_alone(mirror, STEP_LOAD, offset, file_offset + PAGE, size);
	return r < 0 ? fail_in(r, "uncached") : 0;
}

static int run_files(struct mirror *mirror)
{
	const char *caching = scratch_is_on_disk(mirror->fd) ? "cached and not" : "in memory only";
	const uint64_t size = mirror->size - 3 * PAGE;
	int r = store_and_load(mirror, 0, PAGE, size);

	if (r == 0)
		r = store_and_load(mirror, 3, 1021, size - 7);
	if (r < 0)
		return r;
	return trial_pass(mirror->trial, "%s stored and loaded in %s: aligned and not, %s",
			  format_size(size).text, scratch_folder(), caching);
}

int conform_files(struct trial *trial)
{
	const uint64_t size = (trial_has(trial, WEIR_FEATURE_REMOTE) ? LARGE : LOCAL_FILE) +
			      3 * PAGE;
	const int fd = scratch_open(scratch_folder());
	int r;

	/* A full or read-only disk is no fault of the device. */
	if (fd >= 0)
		errno = posix_fallocate(fd, 0, (off_t)size);
	if (fd < 0 || errno)
		r = trial_skip(trial, "cannot write %s in %s: %m; set TMPDIR",
			       format_size(size).text, scratch_folder());
	else
		r = mirror_check(trial, size, fd, run_files);
	if (fd >= 0)
		close(fd);
	return r;
}
