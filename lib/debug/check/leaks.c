// SPDX-License-Identifier: MIT
/* Reports the handles that are still held when the process exits. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/debug/check/internal.h"
#include "lib/sched/process.h"

#define MAX_REPORTS 32

struct leak {
	struct list link;
	const struct label *label;
	const struct site *site; /* of the first handle */
	size_t handles;
};

static struct list leaks = LIST_INIT(leaks);

static void take_handle(struct leak **leak, const struct label *label)
{
	if (!*leak) {
		*leak = malloc(sizeof(**leak));
		if (!*leak)
			return;
		**leak = (struct leak){ .label = label, .site = site_here() };
		list_append(&leaks, &(*leak)->link);
	}
	(*leak)->handles++;
}

static void release_handle(struct leak **leak)
{
	if (!*leak || --(*leak)->handles)
		return;
	list_remove(&(*leak)->link);
	free(*leak);
	*leak = NULL;
}

void check_count_handle(struct leak **leak, const struct label *label, bool taken)
{
	if (taken)
		take_handle(leak, label);
	else
		release_handle(leak);
}

void leaks_after_fork(void)
{
	list_init(&leaks);
}

/* Takes the leaks from the same call as @first off the list, and counts them. */
static size_t take_alike(const struct leak *first)
{
	static struct list reported = LIST_INIT(reported);
	struct leak *leak;
	size_t count = 0;

	list_for_each(leak, &leaks, link) {
		if (leak->site != first->site || (!first->site && leak != first))
			continue;
		list_remove(&leak->link);
		list_append(&reported, &leak->link);
		count++;
	}
	return count;
}

static void report_leak(const struct leak *leak, size_t others)
{
	const struct finding finding = { "leak", { leak->site }, .more_to_come = true };
	char more[64] = "";

	if (others)
		snprintf(more, sizeof(more), ", as do %zu more objects from that call", others);
	report(&finding, "%s still has %zu handle%s at exit%s. Mend it with weir_%s_unref().",
	       label_name(leak->label).text, leak->handles, leak->handles == 1 ? "" : "s", more,
	       site_calls_plan(leak->site) ? "plan" : leak->label->kind);
}

/* A destructor, so that the program's own exit handlers have had their turn. */
__attribute__((destructor)) static void report_leaks(void)
{
	size_t count = 0;

	if (!checker || !process_lock_at_exit())
		return;
	while (!list_empty(&leaks)) {
		const struct leak *leak = list_first(&leaks, struct leak, link);
		const size_t others = take_alike(leak) - 1;

		if (++count <= MAX_REPORTS)
			report_leak(leak, others);
	}
	if (count > MAX_REPORTS)
		log_warn("check: leak: and the objects from %zu more calls", count - MAX_REPORTS);
	report_end();
	sched_unlock();
}
