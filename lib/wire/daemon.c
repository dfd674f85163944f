// SPDX-License-Identifier: MIT
/* The daemon's half of the codec: reads requests and writes replies. */
#include <stdio.h>
#include <string.h>

#include "lib/wire/shared.h"

static int check_exact(const struct weir_wire_header *header, size_t size)
{
	return wire_check_header(header, size, size);
}

int wire_check_request(const struct weir_wire_header *header)
{
	const size_t batch = sizeof(struct weir_wire_batch);

	switch ((enum weir_wire_type)header->type) {
	case WEIR_WIRE_OPEN:
		return check_exact(header, sizeof(struct weir_wire_open));
	case WEIR_WIRE_PING:
	case WEIR_WIRE_MEMORY:
	case WEIR_WIRE_DESTROY:
	case WEIR_WIRE_SHARE:
		return check_exact(header, 0);
	case WEIR_WIRE_BUFFER:
		if (wire_is_import(header))
			return check_exact(header, sizeof(struct weir_wire_import));
		return check_exact(header, sizeof(struct weir_wire_buffer));
	case WEIR_WIRE_KERNEL:
	case WEIR_WIRE_KERNEL_OF:
	case WEIR_WIRE_INSPECT:
		return wire_check_header(header, sizeof(struct weir_wire_kernel),
					 WEIR_WIRE_MAX_KERNEL);
	case WEIR_WIRE_MODULE:
		return wire_check_header(header, 1, WEIR_WIRE_MAX_KERNEL);
	case WEIR_WIRE_CACHED_MODULE:
		return check_exact(header, sizeof(struct weir_wire_digest));
	case WEIR_WIRE_SYNC_FILE:
		return check_exact(header, sizeof(uint64_t));
	case WEIR_WIRE_STREAM:
		return check_exact(header, sizeof(struct weir_wire_stream));
	case WEIR_WIRE_GRAPH:
		return wire_check_header(header, 0, WEIR_WIRE_MAX_GRAPH);
	case WEIR_WIRE_BATCH:
		return wire_check_header(header, batch,
					 batch + WEIR_WIRE_MAX_OPS + WEIR_WIRE_MAX_DATA);
	case WEIR_WIRE_DATA:
	case WEIR_WIRE_GOODBYE:
		break;
	}
	return malformed("no request has type %u", header->type);
}

static const char *message_of(const struct wire_reply *reply)
{
	return reply->status && reply->message ? reply->message : "";
}

static size_t result_size_of(const struct wire_reply *reply)
{
	return reply->status ? 0 : reply->result_size;
}

size_t wire_reply_size(const struct wire_reply *reply)
{
	return sizeof(struct weir_wire_header) + sizeof(struct weir_wire_reply) +
	       result_size_of(reply) + strlen(message_of(reply)) + 1;
}

void wire_encode_reply(char *frame, uint32_t type, uint32_t id, const struct wire_reply *reply)
{
	struct weir_wire_reply head = { wire_encode_status(reply->status),
					(uint32_t)result_size_of(reply) };
	const struct weir_wire_header header = {
		.size = (uint32_t)(wire_reply_size(reply) - sizeof(header)),
		.id = id,
		.type = type,
	};

	frame = mempcpy(frame, &header, sizeof(header));
	frame = mempcpy(frame, &head, sizeof(head));
	if (head.result_size)
		frame = mempcpy(frame, reply->result, head.result_size);
	memcpy(frame, message_of(reply), strlen(message_of(reply)) + 1);
}

void wire_encode_device(struct wire_welcome *welcome, const struct weir_device_info *info)
{
	struct weir_wire_device *wire = &welcome->device;

	snprintf(wire->name, sizeof(wire->name), "%s", info->name);
	snprintf(wire->model, sizeof(wire->model), "%s", info->model);
	snprintf(wire->driver, sizeof(wire->driver), "%s", info->driver);
	wire->type = info->type;
	wire->n_queues = info->n_queues;
	memcpy(member_at(wire, features), member_at(info, features), LIMITS_SIZE);
	welcome->ids = (struct weir_wire_ids){ info->vendor_id, info->device_id, info->driver_id,
					       0 };
}

struct weir_wire_matrix wire_encode_matrix(const struct weir_matrix_shape *shape)
{
	return (struct weir_wire_matrix){ shape->m,	      shape->n,	       shape->k,
					  shape->a_type,      shape->b_type,   shape->c_type,
					  shape->result_type, shape->saturates };
}

int wire_decode_kernel(const void *body, size_t size, struct wire_kernel *kernel)
{
	const struct weir_wire_kernel *head = body;
	const char *bytes = body;
	uint64_t entry_at, module_at;

	entry_at = sizeof(*head) + (uint64_t)head->n_constants * sizeof(struct weir_wire_constant);
	module_at = entry_at + head->entry_size;
	if (!head->entry_size || module_at > size || bytes[module_at - 1] ||
	    !is_terminated(head->label))
		return malformed("a kernel's parts do not fit together");
	*kernel = (struct wire_kernel){
		.opts = {
			.size = sizeof(kernel->opts),
			.entry = bytes + entry_at,
			.label = head->label[0] ? head->label : NULL,
			.constants = (const struct weir_constant *)(head + 1),
			.n_constants = head->n_constants,
			.subgroup_size = head->subgroup_size,
			.flags = head->flags,
		},
		.module = bytes + module_at,
		.module_size = size - module_at,
	};
	return 0;
}

static_assert(WEIR_WIRE_MAX_STATISTICS * sizeof(struct weir_wire_statistic) +
			      sizeof(struct weir_wire_reply) <
		      WEIR_WIRE_MAX_REPLY,
	      "the statistics fit a reply");

int wire_encode_statistic(struct wire_bytes *result, const struct weir_statistic *statistic)
{
	struct weir_wire_statistic *wire;

	if (result->size == WEIR_WIRE_MAX_STATISTICS * sizeof(*wire))
		return fail(-E2BIG, "a reply holds at most %d statistics",
			    WEIR_WIRE_MAX_STATISTICS);
	wire = wire_grow(result, sizeof(*wire));
	if (!wire)
		return -ENOMEM;
	*wire = (struct weir_wire_statistic){
		.executable = statistic->executable,
		.type = statistic->type,
		.value = statistic->value.u64,
	};
	snprintf(wire->name, sizeof(wire->name), "%s", statistic->name);
	snprintf(wire->description, sizeof(wire->description), "%s", statistic->description);
	return 0;
}
