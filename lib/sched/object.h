/* SPDX-License-Identifier: MIT */
/*
 * The lifetime of a device's objects.  The caller's references are handles (ref and
 * unref), which the device counts too, so that it knows when the last one goes.
 * The library's own references (get and put) only keep the object alive.
 */
#ifndef WEIR_SCHED_OBJECT_H
#define WEIR_SCHED_OBJECT_H

#include "lib/op/object.h"

/* Starts with one of the library's references, and holds the device.  @destroy frees it. */
void object_init(struct object *object, struct weir_device *device, const char *kind,
		 void (*destroy)(struct object *object));
/* For an object that never came to be: lets go of the device. */
void object_fini(struct object *object);

static inline void object_get(struct object *object)
{
	atomic_fetch_add_explicit(&object->refs, 1, memory_order_relaxed);
}

/* May destroy the object and its device, so hold no lock. */
void object_put(struct object *object);

/* The same, but an object that this ends joins *@dead, for objects_destroy(). */
static inline void object_put_later(struct object *object, struct object **dead)
{
	if (atomic_fetch_sub_explicit(&object->refs, 1, memory_order_acq_rel) != 1)
		return;
	object->next_dead = *dead;
	*dead = object;
}

void objects_destroy(struct object **dead);

/* Turns one of the library's references into a handle. */
void object_publish(struct object *object);
void object_ref(struct object *object);
void object_unref(struct object *object);
int object_set_label(struct object *object, const char *label);

/* -EINVAL for NULL, -ECHILD after a fork. */
int object_check(const struct object *object, const char *call);
/* Explains why @object, a @kind or NULL, cannot be used on a stream of @device. */
int object_refuse(const struct object *object, const struct weir_device *device, const char *call,
		  const char *kind);

#endif
