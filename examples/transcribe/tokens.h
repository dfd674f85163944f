/* SPDX-License-Identifier: MIT */
/* Whisper's tokens, as the JSON files of its export describe them. */
#ifndef TRANSCRIBE_TOKENS_H
#define TRANSCRIBE_TOKENS_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>

struct tokens {
	int64_t start, transcribe, no_timestamps, end;
	json_t *config, *vocabulary;
	json_t *languages;  /* NULL if the model knows only English */
	const char **texts; /* of the tokens below @end */
};

/* Reads them from @folder, for a model that scores @count tokens, or exits. */
void tokens_load(struct tokens *tokens, const char *folder, size_t count);
void tokens_free(struct tokens *tokens);

/* The likeliest language's token. */
int64_t tokens_language(const struct tokens *tokens, const float *scores);
/* The likeliest token that may come next in a text, using up @scores. */
int64_t tokens_next(const struct tokens *tokens, float *scores, bool first);
/* Prints the bytes that a token below @end stands for, but no space at a line's @start. */
void tokens_print(const struct tokens *tokens, int64_t token, bool start);

#endif
