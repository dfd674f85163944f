// SPDX-License-Identifier: MIT
/* Sets and reads labels, which any thread may do at any time. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/label.h"

static pthread_mutex_t label_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t last_id;

void label_init(struct label *label, const char *kind)
{
	label->kind = kind;
	label->id = ++last_id;
	label->text[0] = '\0';
}

void label_set(struct label *label, const char *text)
{
	size_t length = text ? strnlen(text, WEIR_LABEL_MAX) : 0;

	/* Back off to the start of a UTF-8 character. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;

	pthread_mutex_lock(&label_lock);
	if (length)
		memcpy(label->text, text, length);
	label->text[length] = '\0';
	pthread_mutex_unlock(&label_lock);
}

struct label_copy label_text(const struct label *label)
{
	struct label_copy copy;

	pthread_mutex_lock(&label_lock);
	memcpy(copy.text, label->text, sizeof(label->text));
	pthread_mutex_unlock(&label_lock);
	return copy;
}

struct label_copy label_name(const struct label *label)
{
	struct label_copy text = label_text(label), name;

	if (text.text[0])
		snprintf(name.text, sizeof(name.text), "%s '%.*s'", label->kind, WEIR_LABEL_MAX,
			 text.text);
	else
		snprintf(name.text, sizeof(name.text), "%s #%" PRIu64, label->kind, label->id);
	return name;
}

void label_after_fork(void)
{
	pthread_mutex_init(&label_lock, NULL);
}
