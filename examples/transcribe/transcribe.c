// SPDX-License-Identifier: MIT
/* Prints what is said in recordings, with a plan of Whisper's front end, encoder and decoder. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir-plan.h>

#include "sound.h"
#include "tokens.h"

#define RATE 16000L	  /* samples a second */
#define PAUSE (RATE / 10) /* a long recording is cut in its quietest stretch of this length */

struct whisper {
	struct weir_instance *instance;
	struct weir_stream *stream;
	struct tokens tokens;
	float *samples, *scores;
	long window;	       /* the samples that it hears at once */
	int64_t cached, limit; /* the tokens in the decoder's cache, and the most that it holds */
};

static void must(int result, const char *(*why)(void))
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", why());
}

static struct weir_tensor_info port(struct whisper *whisper, enum weir_role role, const char *name,
				    enum weir_dtype dtype)
{
	struct weir_tensor_info info = { .size = sizeof(info) };

	must(weir_instance_query(whisper->instance, role, name, &info), weir_plan_last_error);
	if (info.dtype != dtype || info.shape[0] != 1)
		errx(EXIT_FAILURE, "'%s' is not a batch of one in %s", name,
		     weir_dtype_name(dtype));
	return info;
}

static void put(struct whisper *whisper, const char *name, enum weir_dtype dtype, const void *data)
{
	struct weir_slice to = port(whisper, WEIR_ROLE_INPUT, name, dtype).slice;

	must(weir_stream_write(whisper->stream, to.buffer, to.offset, data, to.size),
	     weir_last_error);
}

static void run(struct whisper *whisper, const char *entry)
{
	must(weir_instance_run(whisper->instance, entry, whisper->stream, NULL),
	     weir_plan_last_error);
}

/* Appends @token to the decoder's cache, and fetches the scores of the token after it. */
static void decode(struct whisper *whisper, int64_t token)
{
	struct weir_slice from;

	must(weir_instance_set_dimension(whisper->instance, "total_length", ++whisper->cached),
	     weir_plan_last_error);
	put(whisper, "input_ids", WEIR_DTYPE_I64, &token);
	run(whisper, "decoder");
	from = port(whisper, WEIR_ROLE_OUTPUT, "logits", WEIR_DTYPE_F32).slice;
	must(weir_stream_read(whisper->stream, from.buffer, from.offset, whisper->scores,
			      from.size),
	     weir_last_error);
	must(weir_stream_sync(whisper->stream), weir_last_error);
}

/* Prints the text of one window.  What the entries hand to each other stays on the device. */
static void transcribe(struct whisper *whisper, bool starts_line)
{
	const struct tokens *tokens = &whisper->tokens;

	put(whisper, "samples", WEIR_DTYPE_F32, whisper->samples);
	run(whisper, "front_end");
	run(whisper, "encoder");
	whisper->cached = 0;
	decode(whisper, tokens->start);
	if (tokens->languages) {
		decode(whisper, tokens_language(tokens, whisper->scores));
		decode(whisper, tokens->transcribe);
	}
	decode(whisper, tokens->no_timestamps);

	for (bool first = true;; first = false) {
		int64_t token = tokens_next(tokens, whisper->scores, first);

		if (token == tokens->end)
			return;
		tokens_print(tokens, token, first && starts_line);
		if (whisper->cached == whisper->limit) {
			warnx("the text is cut short: the plan's total_length is used up");
			return;
		}
		decode(whisper, token);
	}
}

/* Where to end a full window, so that no word is cut in two: in its last sixth. */
static long quietest(const float *samples, long count)
{
	float least = INFINITY;
	long best = count;

	for (long start = count - count / 6; start + PAUSE <= count; start += PAUSE / 2) {
		float energy = 0;

		for (long i = start; i < start + PAUSE; i++)
			energy += samples[i] * samples[i];
		if (energy <= least) {
			least = energy;
			best = start + PAUSE / 2;
		}
	}
	return best;
}

static bool transcribe_file(struct whisper *whisper, const char *path)
{
	long window = whisper->window, held = 0, got = -1;
	float *heard = whisper->samples + window;
	struct sound *sound = sound_open(path, RATE);

	for (bool first = true; sound; first = false) {
		long used;

		got = sound_read(sound, heard + held, window - held);
		if (got < 0 || held + got == 0)
			break;
		held += got;
		used = held == window ? quietest(heard, held) : held;
		memset(whisper->samples, 0, window * sizeof(float));
		memcpy(whisper->samples, heard, used * sizeof(float));
		transcribe(whisper, first);
		held -= used;
		memmove(heard, heard + used, held * sizeof(float));
	}
	putchar('\n');
	sound_close(sound);
	return got >= 0;
}

static void prepare(struct whisper *whisper, struct weir_plan *plan, const char *folder)
{
	const struct weir_dimension *dimension;
	size_t count;

	must(weir_instance_create(plan, WEIR_INSTANCE_NO_BINDING, &whisper->instance),
	     weir_plan_last_error);
	must(weir_instance_set_shape(whisper->instance, "input_ids", (uint64_t[]){ 1, 1 }, 2),
	     weir_plan_last_error);
	must(weir_instance_set_dimension(whisper->instance, "total_length", 1),
	     weir_plan_last_error);
	for (size_t i = 0; (dimension = weir_plan_dimension(plan, i)); i++) {
		if (strcmp(dimension->name, "total_length") == 0)
			whisper->limit = dimension->max;
	}
	count = port(whisper, WEIR_ROLE_OUTPUT, "logits", WEIR_DTYPE_F32).slice.size /
		sizeof(float);
	whisper->window =
		(long)(port(whisper, WEIR_ROLE_INPUT, "samples", WEIR_DTYPE_F32).slice.size /
		       sizeof(float));
	tokens_load(&whisper->tokens, folder, count);
	whisper->scores = calloc(count, sizeof(float));
	/* One window for the device, and one for what has been read. */
	whisper->samples = calloc(whisper->window, 2 * sizeof(float));
	if (!whisper->scores || !whisper->samples)
		err(EXIT_FAILURE, "calloc");
}

int main(int argc, char **argv)
{
	struct weir_plan_opts opts = { .size = sizeof(opts), .flags = WEIR_PLAN_NO_INSTANCE };
	struct whisper whisper = {};
	struct weir_device *device;
	struct weir_plan *plan;
	int status = EXIT_SUCCESS;

	if (argc < 4) {
		fprintf(stderr, "Usage: transcribe PLAN MODEL_FOLDER RECORDING...\n");
		return 2;
	}
	must(weir_device_open(NULL, &device), weir_last_error);
	must(weir_plan_open(device, argv[1], &opts, &plan), weir_plan_last_error);
	whisper.stream = weir_stream_current(device);
	prepare(&whisper, plan, argv[2]);

	for (int i = 3; i < argc; i++) {
		if (!transcribe_file(&whisper, argv[i]))
			status = EXIT_FAILURE;
	}

	free(whisper.samples);
	free(whisper.scores);
	tokens_free(&whisper.tokens);
	weir_instance_unref(whisper.instance);
	weir_plan_unref(plan);
	weir_device_unref(device);
	return status;
}
