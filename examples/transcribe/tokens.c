// SPDX-License-Identifier: MIT
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tokens.h"

static json_t *load(const char *folder, const char *name)
{
	char path[PATH_MAX];
	json_error_t error;
	json_t *root;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	root = json_load_file(path, 0, &error);
	if (!root)
		errx(EXIT_FAILURE, "%s: %s", name, error.text);
	return root;
}

static int64_t checked(const json_t *token, const char *name, size_t count)
{
	if (!json_is_integer(token) || (uint64_t)json_integer_value(token) >= count)
		errx(EXIT_FAILURE, "generation_config.json: %s is none of the plan's tokens", name);
	return json_integer_value(token);
}

static int64_t special(const json_t *object, const char *name, size_t count)
{
	return checked(json_object_get(object, name), name, count);
}

void tokens_load(struct tokens *tokens, const char *folder, size_t count)
{
	json_t *config = load(folder, "generation_config.json"), *token;
	const char *text;

	*tokens = (struct tokens){
		.start = special(config, "decoder_start_token_id", count),
		.no_timestamps = special(config, "no_timestamps_token_id", count),
		.end = special(config, "eos_token_id", count),
		.config = config,
		.vocabulary = load(folder, "vocab.json"),
		.languages = json_object_get(config, "lang_to_id"),
		.texts = (const char **)calloc(count, sizeof(*tokens->texts)),
	};
	if (!tokens->texts)
		err(EXIT_FAILURE, "calloc");
	if (tokens->languages)
		tokens->transcribe = special(json_object_get(config, "task_to_id"), "transcribe",
					     count);
	json_object_foreach(tokens->languages, text, token)
		checked(token, text, count);
	json_object_foreach(tokens->vocabulary, text, token) {
		if ((uint64_t)json_integer_value(token) < count)
			tokens->texts[json_integer_value(token)] = text;
	}
}

void tokens_free(struct tokens *tokens)
{
	free((void *)tokens->texts);
	json_decref(tokens->vocabulary);
	json_decref(tokens->config);
}

int64_t tokens_language(const struct tokens *tokens, const float *scores)
{
	int64_t best = -1;
	const char *name;
	json_t *token;

	json_object_foreach(tokens->languages, name, token) {
		if (best < 0 || scores[json_integer_value(token)] > scores[best])
			best = json_integer_value(token);
	}
	return best;
}

static void suppress(const struct tokens *tokens, const char *list, float *scores)
{
	json_t *token;
	size_t i;

	json_array_foreach(json_object_get(tokens->config, list), i, token) {
		if ((uint64_t)json_integer_value(token) <= (uint64_t)tokens->end)
			scores[json_integer_value(token)] = -INFINITY;
	}
}

int64_t tokens_next(const struct tokens *tokens, float *scores, bool first)
{
	int64_t best = 0;

	suppress(tokens, "suppress_tokens", scores);
	if (first)
		suppress(tokens, "begin_suppress_tokens", scores);
	/* Those past the end's are languages, tasks and times. */
	for (int64_t i = 1; i <= tokens->end; i++)
		best = scores[i] > scores[best] ? i : best;
	return best;
}

/*
 * The vocabulary spells each byte as one character.  Latin-1's visible ones stand for themselves,
 * and the other bytes have the characters from U+0100 on, in their order.
 */
static int byte_of(int character)
{
	if (character < 0x100)
		return character;
	if (character <= 0x120)
		return character - 0x100;
	return character <= 0x142 ? character - 0x121 + 0x7f : 0xad;
}

void tokens_print(const struct tokens *tokens, int64_t token, bool start)
{
	const unsigned char *text = (const unsigned char *)tokens->texts[token];

	if (!text)
		errx(EXIT_FAILURE, "vocab.json has no token %lld", (long long)token);
	while (*text) {
		int character = *text++;

		if (character >= 0x80 && *text)
			character = (character & 0x1f) << 6 | (*text++ & 0x3f);
		if (!start || byte_of(character) != ' ')
			putchar(byte_of(character));
		start = false;
	}
	fflush(stdout);
}
