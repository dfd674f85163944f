/* SPDX-License-Identifier: MIT */
/* Circular, intrusive lists.  A node that is on no list points to itself. */
#ifndef WEIR_LIST_H
#define WEIR_LIST_H

#include "lib/base/util.h"

struct list {
	struct list *prev, *next;
};

#define LIST_INIT(name)          \
	{                        \
		&(name), &(name) \
	}

static inline void list_init(struct list *list)
{
	list->prev = list;
	list->next = list;
}

/* Also tells that a node is on no list. */
static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

static inline void list_prepend(struct list *list, struct list *node)
{
	node->prev = list;
	node->next = list->next;
	list->next->prev = node;
	list->next = node;
}

static inline void list_append(struct list *list, struct list *node)
{
	list_prepend(list->prev, node);
}

/* Harmless on a node that is on no list. */
static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

/* The same for the first node, in a way that lets a static analyser see the list change. */
static inline void list_remove_first(struct list *list)
{
	struct list *node = list->next;

	list->next = node->next;
	node->next->prev = list;
	list_init(node);
}

static inline void *list_entry_after(const struct list *list, const struct list *node,
				     size_t offset)
{
	return node->next == list ? NULL : (char *)node->next - offset;
}

/* NULL if the list is empty. */
#define list_first(list, type, member) \
	((type *)list_entry_after(list, list, offsetof(type, member)))

#define list_next(list, entry, member)                           \
	((typeof(entry))list_entry_after(list, &(entry)->member, \
					 offsetof(typeof(*(entry)), member)))

/* The body may remove @entry, and no other. */
#define list_for_each(entry, list, member)                                            \
	for (typeof(entry) entry##_next = list_first(list, typeof(*(entry)), member); \
	     ((entry) = entry##_next) && (entry##_next = list_next(list, entry, member), true);)

#endif
