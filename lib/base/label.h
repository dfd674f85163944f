/* SPDX-License-Identifier: MIT */
/* An object's name in messages and traces: the caller's text, or else a number. */
#ifndef WEIR_LABEL_H
#define WEIR_LABEL_H

#include <weir.h>

struct label {
	const char *kind; /* "buffer" */
	uint64_t id;	  /* unique in the process, and never 0 */
	char text[WEIR_LABEL_MAX + 1];
};

struct label_copy {
	char text[WEIR_LABEL_MAX + 16];
};

void label_init(struct label *label, const char *kind);
void label_set(struct label *label, const char *text);
/* Copies, since another thread may be setting it.  The text alone, perhaps empty. */
struct label_copy label_text(const struct label *label);
/* For messages: "buffer 'logits'", or "buffer #7" without a text. */
struct label_copy label_name(const struct label *label);
void label_after_fork(void);

#endif
