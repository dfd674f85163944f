// SPDX-License-Identifier: MIT
/* Counts an object's references and handles, and checks the objects that a call is given. */
#include "lib/sched/object.h"
#include "lib/sched/device.h"

void object_init(struct object *object, struct weir_device *device, const char *kind,
		 void (*destroy)(struct object *object))
{
	atomic_init(&object->refs, 1);
	object->device = device;
	object->destroy = destroy;
	object->leak = NULL;
	label_init(&object->label, kind);
	device_get(device);
}

void object_fini(struct object *object)
{
	device_put(object->device);
}

void object_publish(struct object *object)
{
	device_ref(object->device);
	device_count_handle(object->device, &object->leak, &object->label, true);
}

void objects_destroy(struct object **dead)
{
	while (*dead) {
		struct object *object = *dead;
		struct weir_device *device = object->device;

		*dead = object->next_dead;
		object->destroy(object);
		device_put(device);
	}
}

void object_put(struct object *object)
{
	struct object *dead = NULL;

	object_put_later(object, &dead);
	objects_destroy(&dead);
}

void object_ref(struct object *object)
{
	object_get(object);
	object_publish(object);
}

void object_unref(struct object *object)
{
	struct weir_device *device = object->device;

	if (device_inherited(device))
		return;
	device_count_handle(device, &object->leak, &object->label, false);
	object_put(object);
	device_unref(device, true);
}

int object_set_label(struct object *object, const char *label)
{
	int r = object_check(object, "set label");

	if (r == 0)
		label_set(&object->label, label);
	return r;
}

int object_check(const struct object *object, const char *call)
{
	if (!object)
		return fail(-EINVAL, "%s: the object is NULL", call);
	return device_check(object->device, call);
}

int object_refuse(const struct object *object, const struct weir_device *device, const char *call,
		  const char *kind)
{
	if (!object)
		return fail(-EINVAL, "%s: the %s is NULL", call, kind);
	if (device_inherited(object->device))
		return refuse_inherited(call);
	return fail(-EXDEV, "%s: %s belongs to another device (%s) than the stream (%s)", call,
		    label_name(&object->label).text, object->device->info.name, device->info.name);
}
