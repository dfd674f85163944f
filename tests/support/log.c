// SPDX-License-Identifier: MIT
/* Captures the library's log for a test to search. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support.h"

struct message {
	struct message *next;
	enum weir_log_level level;
	char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct message *messages;

static void keep(UNUSED void *user, enum weir_log_level level, const char *text)
{
	size_t size = strlen(text) + 1;
	struct message *message = malloc(sizeof(*message) + size);

	ck_assert_ptr_nonnull(message);
	message->level = level;
	memcpy(message->text, text, size);
	pthread_mutex_lock(&lock);
	message->next = messages;
	messages = message;
	pthread_mutex_unlock(&lock);
}

void test_log_capture(void)
{
	pthread_mutex_lock(&lock);
	while (messages) {
		struct message *message = messages;

		messages = message->next;
		free(message);
	}
	pthread_mutex_unlock(&lock);
	weir_log_set_handler(keep, NULL);
}

size_t test_log_count(enum weir_log_level level, const char *words)
{
	size_t count = 0;

	pthread_mutex_lock(&lock);
	for (struct message *message = messages; message; message = message->next)
		count += message->level == level && strstr(message->text, words);
	pthread_mutex_unlock(&lock);
	return count;
}

const char *test_log_find(const char *words)
{
	struct message *message;

	pthread_mutex_lock(&lock);
	for (message = messages; message && !strstr(message->text, words);)
		message = message->next;
	pthread_mutex_unlock(&lock);
	return message ? message->text : NULL;
}
