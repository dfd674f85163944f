// SPDX-License-Identifier: MIT
/* Runs steps on a device and on the host's copy, and says where the two differ. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/weir/conformance/mirror.h"

static const uint32_t spirv[] = {
#include "tools/weir/conformance/mix.spv.h"
};

static const char *const place_names[N_PLACES] = {
	[PLACE_A] = "buffer A",
	[PLACE_B] = "buffer B",
	[PLACE_MAPPABLE] = "the mappable buffer",
	[PLACE_HOST] = "host memory",
	[PLACE_FILE] = "the file",
};

static int sync_streams(struct mirror *mirror)
{
	for (size_t i = 0; i < N_STREAMS; i++) {
		if (weir_stream_sync(mirror->streams[i]))
			return library_failed();
	}
	memset(mirror->last_user, 0, sizeof(mirror->last_user));
	mirror->trial->progress();
	return 0;
}

int mirror_randomise(struct mirror *mirror)
{
	const uint64_t size = mirror->size;

	for (size_t i = 0; i < N_PLACES; i++)
		random_fill(&mirror->random, mirror->expected[i], size);
	mirror->n_steps = 0;
	memcpy(mirror->host, mirror->expected[PLACE_HOST], size);
	errno = ENOSPC; /* which is what a short write means */
	if (pwrite(mirror->fd, mirror->expected[PLACE_FILE], size, 0) != (ssize_t)size)
		return fail_errno("cannot write a file to test with");
	for (size_t i = 0; i < N_BUFFERS; i++) {
		if (weir_stream_write(mirror->streams[0], mirror->buffers[i], 0,
				      mirror->expected[i], size))
			return library_failed();
	}
	return sync_streams(mirror);
}

static int create_objects(struct mirror *mirror)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "mix" };
	struct weir_device *device = mirror->trial->target->device;
	int r = 0;

	for (size_t i = 0; r == 0 && i < N_STREAMS; i++)
		r = weir_stream_create(device, i == N_STREAMS - 1 ? WEIR_STREAM_URGENT : 0,
				       &mirror->streams[i]);
	for (size_t i = 0; r == 0 && i < N_BUFFERS; i++)
		r = weir_buffer_create(device, mirror->size,
				       i == PLACE_MAPPABLE ? WEIR_BUFFER_MAPPABLE : 0,
				       &mirror->buffers[i]);
	if (r == 0 && trial_has(mirror->trial, WEIR_FEATURE_KERNELS))
		r = weir_kernel_create(device, spirv, sizeof(spirv), &opts, &mirror->kernel);
	return from_library(r);
}

static void mirror_fini(struct mirror *mirror)
{
	/* After a failure, work may be left that borrows the memory. */
	for (size_t i = 0; i < N_STREAMS && mirror->streams[i]; i++) {
		weir_stream_reset(mirror->streams[i]);
		weir_stream_unref(mirror->streams[i]);
	}
	weir_kernel_unref(mirror->kernel);
	for (size_t i = 0; i < N_BUFFERS; i++)
		weir_buffer_unref(mirror->buffers[i]);
	for (size_t i = 0; i < N_PLACES; i++)
		free(mirror->expected[i]);
	free(mirror->host);
	free(mirror->seen);
}

int mirror_check(struct trial *trial, uint64_t size, int fd, int (*check)(struct mirror *mirror))
{
	struct mirror mirror = { .trial = trial, .size = size, .random = { size }, .fd = fd };
	int r;

	if (fd < 0)
		mirror.fd = memfd_create("weir-doctor", MFD_CLOEXEC);
	if (mirror.fd < 0)
		return fail_errno("cannot make a file to test with");
	mirror.host = allocate(size);
	mirror.seen = allocate(size);
	for (size_t i = 0; i < N_PLACES; i++)
		mirror.expected[i] = allocate(size);

	r = create_objects(&mirror);
	if (r == 0)
		r = mirror_randomise(&mirror);
	if (r == 0)
		r = check(&mirror);
	mirror_fini(&mirror);
	if (fd < 0)
		close(mirror.fd);
	return r;
}

bool mirror_can_run(const struct mirror *mirror, enum step_kind kind)
{
	return kind != STEP_LAUNCH || mirror->kernel;
}

struct step mirror_step(struct mirror *mirror, enum step_kind kind, uint64_t to_offset,
			uint64_t from_offset, uint64_t size)
{
	struct step step = {
		.kind = kind,
		.to_offset = to_offset,
		.from_offset = from_offset,
		.size = size,
	};

	step_complete(&step, mirror->trial->target->info.storage_alignment, &mirror->random);
	return step;
}

struct step mirror_random_step(struct mirror *mirror, bool for_graph)
{
	struct random *random = &mirror->random;
	uint64_t size, room, to_offset;
	enum step_kind kind;

	do
		kind = (enum step_kind)random_up_to(random, N_STEP_KINDS - 1);
	while (!mirror_can_run(mirror, kind) || (for_graph && !step_fits_graph(kind)));

	/* Most are large enough to overlap each other, and some are tiny. */
	size = 1 + random_up_to(random, random_up_to(random, 3) ? mirror->size / 2 : 64);
	room = mirror->size - align_up(size, sizeof(uint32_t));
	to_offset = random_up_to(random, room);
	return mirror_step(mirror, kind, to_offset, random_up_to(random, room), size);
}

struct call {
	struct step step;
	uint8_t *host;
};

static int on_call(void *user, int status)
{
	struct call *call = user;

	if (status == 0)
		step_apply(&call->step, (uint8_t *[N_PLACES]){ [PLACE_HOST] = call->host });
	free(call);
	return 0;
}

static int queue_call(struct mirror *mirror, struct weir_stream *stream, const struct step *step)
{
	struct call *call = allocate(sizeof(*call));
	int r;

	*call = (struct call){ *step, mirror->host };
	r = weir_stream_call(stream, on_call, call);
	if (r < 0)
		free(call);
	return r;
}

static int queue_launch(struct mirror *mirror, struct weir_stream *stream, const struct step *step)
{
	const uint32_t count = step->size / sizeof(uint32_t), params[] = { count, step->value };
	const uint32_t groups[3] = { (count + MIX_GROUP_SIZE - 1) / MIX_GROUP_SIZE, 1, 1 };
	const struct weir_slice slices[] = {
		{ mirror->buffers[step->from], step->from_offset, step->size },
		{ mirror->buffers[step->to], step->to_offset, step->size },
	};

	return weir_stream_launch(stream, mirror->kernel, groups, slices, ARRAY_SIZE(slices),
				  params, sizeof(params));
}

static int queue_step(struct mirror *mirror, struct weir_stream *stream, const struct step *step)
{
	const uint64_t to = step->to_offset, from = step->from_offset, size = step->size;
	struct weir_buffer *const *buffers = mirror->buffers;

	switch (step->kind) {
	case STEP_WRITE:
		return weir_stream_write(stream, buffers[step->to], to, mirror->host + from, size);
	case STEP_READ:
		return weir_stream_read(stream, buffers[step->from], from, mirror->host + to, size);
	case STEP_COPY:
		return weir_stream_copy(stream, buffers[step->to], to, buffers[step->from], from,
					size);
	case STEP_COPY_2D:
		return weir_stream_copy_2d(stream, buffers[step->to], to, step->to_pitch,
					   buffers[step->from], from, step->from_pitch, step->width,
					   step->height);
	case STEP_FILL:
		return weir_stream_fill(stream, buffers[step->to], to, (uint8_t)step->value, size);
	case STEP_LAUNCH:
		return queue_launch(mirror, stream, step);
	case STEP_LOAD:
		return weir_stream_load(stream, buffers[step->to], to, mirror->fd, from, size);
	case STEP_STORE:
		return weir_stream_store(stream, buffers[step->from], from, mirror->fd, to, size);
	case STEP_CALL:
		return queue_call(mirror, stream, step);
	}
	abort();
}

int mirror_queue(struct mirror *mirror, struct weir_stream *stream, const struct step *step)
{
	return from_library(queue_step(mirror, stream, step));
}

void mirror_expect(struct mirror *mirror, const struct step *step)
{
	step_apply(step, mirror->expected);
	mirror->history[mirror->n_steps++ % MIRROR_HISTORY] = *step;
}

/* Makes @stream wait for the stream that last used @place. */
static int take_over(struct mirror *mirror, struct weir_stream *stream, enum place place)
{
	struct weir_stream *last = mirror->last_user[place];
	struct weir_fence *fence;
	int r;

	mirror->last_user[place] = stream;
	if (!last || last == stream)
		return 0;
	r = weir_stream_record(last, &fence);
	if (r == 0)
		r = weir_stream_wait(stream, fence);
	weir_fence_unref(fence);
	return from_library(r);
}

int mirror_run(struct mirror *mirror, struct weir_stream *stream, const struct step *step)
{
	int r = take_over(mirror, stream, step->from);

	if (r == 0)
		r = take_over(mirror, stream, step->to);
	if (r == 0)
		r = mirror_queue(mirror, stream, step);
	if (r == 0)
		mirror_expect(mirror, step);
	return r;
}

static int read_back(struct mirror *mirror, enum place place)
{
	switch (place) {
	case PLACE_A:
	case PLACE_B:
	case PLACE_MAPPABLE:
		/* Or a read that does nothing could pass. */
		memset(mirror->seen, 0, mirror->size);
		return from_library(
			weir_buffer_read(mirror->buffers[place], 0, mirror->seen, mirror->size));
	case PLACE_HOST:
		memcpy(mirror->seen, mirror->host, mirror->size);
		break;
	case PLACE_FILE:
		errno = ENODATA; /* which is what a short read means */
		if (pread(mirror->fd, mirror->seen, mirror->size, 0) != (ssize_t)mirror->size)
			return fail_errno("cannot read the file back");
		break;
	}
	return 0;
}

/* Names the latest step that was to write the byte at @offset, as far as the history goes. */
static int fail_at(const struct mirror *mirror, enum place place, uint64_t offset)
{
	const size_t known = min_u64(mirror->n_steps, MIRROR_HISTORY);

	error_set("byte %" PRIu64 " of %s is 0x%02x, not 0x%02x", offset, place_names[place],
		  mirror->seen[offset], mirror->expected[place][offset]);
	for (size_t age = 1; age <= known; age++) {
		const struct step *step =
			&mirror->history[(mirror->n_steps - age) % MIRROR_HISTORY];

		if (step->to == place && ranges_overlap(step->to_offset, step->size, offset, 1))
			return fail(-EIO, "%s, last set by a %s of %" PRIu64 " bytes at %" PRIu64,
				    error_text(), step_name(step->kind), step->size,
				    step->to_offset);
	}
	return -EIO;
}

int mirror_compare_place(struct mirror *mirror, enum place place)
{
	uint64_t offset = 0;
	int r = sync_streams(mirror);

	if (r == 0)
		r = read_back(mirror, place);
	if (r < 0 || !memcmp(mirror->seen, mirror->expected[place], mirror->size))
		return r;
	while (mirror->seen[offset] == mirror->expected[place][offset])
		offset++;
	return fail_at(mirror, place, offset);
}

int mirror_compare(struct mirror *mirror)
{
	int r = 0;

	for (enum place place = 0; r == 0 && place < N_PLACES; place++)
		r = mirror_compare_place(mirror, place);
	return r;
}
