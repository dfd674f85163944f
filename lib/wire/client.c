// SPDX-License-Identifier: MIT
/* The client's half of the codec: writes requests and reads replies. */
#include <stdio.h>
#include <string.h>

#include "lib/wire/shared.h"

int wire_check_reply(const struct weir_wire_header *header)
{
	switch ((enum weir_wire_type)header->type) {
	case WEIR_WIRE_DATA:
		return wire_check_header(header, 1, WEIR_WIRE_MAX_DATA);
	case WEIR_WIRE_OPEN:
	case WEIR_WIRE_PING:
	case WEIR_WIRE_MEMORY:
	case WEIR_WIRE_BUFFER:
	case WEIR_WIRE_KERNEL:
	case WEIR_WIRE_STREAM:
	case WEIR_WIRE_GRAPH:
	case WEIR_WIRE_BATCH:
	case WEIR_WIRE_GOODBYE:
	case WEIR_WIRE_INSPECT:
	case WEIR_WIRE_MODULE:
	case WEIR_WIRE_CACHED_MODULE:
	case WEIR_WIRE_KERNEL_OF:
	case WEIR_WIRE_SYNC_FILE:
		return wire_check_header(header, sizeof(struct weir_wire_reply) + 1,
					 WEIR_WIRE_MAX_REPLY);
	case WEIR_WIRE_DESTROY:
	case WEIR_WIRE_SHARE:
		break;
	}
	return malformed("no reply has type %u", header->type);
}

int wire_decode_reply(const void *body, size_t size, struct wire_reply *reply)
{
	const struct weir_wire_reply *head = body;
	const char *bytes = body;

	/* The final NUL also shows that no epitaph stands in for the frame's end. */
	if (size <= sizeof(*head) || head->result_size >= size - sizeof(*head) || bytes[size - 1])
		return malformed("a reply is cut short");
	*reply = (struct wire_reply){
		.status = wire_decode_status(head->error),
		.result = head + 1,
		.result_size = head->result_size,
		.message = bytes + sizeof(*head) + head->result_size,
	};
	return 0;
}

static int decode_matrix(const struct weir_wire_matrix *wire, struct weir_matrix_shape *shape)
{
	if (max_u64(max_u64(wire->a_type, wire->b_type), max_u64(wire->c_type, wire->result_type)) >
		    WEIR_COMPONENT_UINT64 ||
	    wire->saturates > 1)
		return malformed("a matrix has an unknown type");
	*shape = (struct weir_matrix_shape){ sizeof(*shape), wire->m,		wire->n,
					     wire->k,	     wire->a_type,	wire->b_type,
					     wire->c_type,   wire->result_type, wire->saturates };
	return 0;
}

int wire_decode_device(const void *result, size_t size, struct weir_device_info *info,
		       struct weir_matrix_shape *shapes)
{
	const size_t matrices_at = offsetof(struct wire_welcome, matrices);
	const size_t n_matrices = remainder_of(size, matrices_at) / sizeof(struct weir_wire_matrix);
	const struct weir_wire_device *wire = result;

	if (size < sizeof(*wire) || n_matrices > WEIR_WIRE_MAX_MATRICES ||
	    size != wire_welcome_size(wire->extensions, n_matrices))
		return malformed("the daemon did not describe its device");
	if (!is_terminated(wire->name) || !is_terminated(wire->model) ||
	    !is_terminated(wire->driver) || !is_terminated(wire->software) ||
	    !is_terminated(wire->host_clock) || !is_terminated(wire->staged))
		return malformed("a text about the device has no end");
	if (wire->window < WEIR_WIRE_MIN_WINDOW || !wire->max_id || !wire->n_queues)
		return malformed("the daemon's limits leave no room for work");
	if ((wire->features & WEIR_FEATURE_KERNELS) &&
	    (__builtin_popcount(wire->storage_alignment) != 1 ||
	     __builtin_popcount(wire->uniform_alignment) != 1))
		return malformed("an alignment is no power of two");

	*info = (struct weir_device_info){
		.size = sizeof(*info),
		.type = wire->type <= WEIR_DEVICE_TYPE_HOST ? wire->type : WEIR_DEVICE_TYPE_OTHER,
		.n_queues = wire->n_queues,
		.n_matrix_shapes = (uint32_t)n_matrices,
	};
	memcpy(info->name, wire->name, sizeof(info->name));
	memcpy(info->model, wire->model, sizeof(info->model));
	memcpy(info->driver, wire->driver, sizeof(info->driver));
	memcpy(member_at(info, features), member_at(wire, features), LIMITS_SIZE);
	if (wire->extensions & WEIR_WIRE_EXT_IDS) {
		const struct weir_wire_ids *ids = (const void *)(wire + 1);

		info->vendor_id = ids->vendor_id;
		info->device_id = ids->device_id;
		info->driver_id = ids->driver_id;
	}
	for (size_t i = 0; i < n_matrices; i++) {
		const struct weir_wire_matrix *matrices =
			(const void *)((const char *)result + matrices_at);

		if (decode_matrix(&matrices[i], &shapes[i]) < 0)
			return -EPROTO;
	}
	return 0;
}

static_assert(sizeof(struct weir_constant) == sizeof(struct weir_wire_constant), "constants");

int wire_encode_kernel(struct wire_bytes *body, const struct wire_kernel *kernel)
{
	const struct weir_kernel_opts *opts = &kernel->opts;
	const uint64_t constants_size = (uint64_t)opts->n_constants * sizeof(*opts->constants);
	struct weir_wire_kernel head = {
		.n_constants = (uint32_t)opts->n_constants,
		.entry_size = (uint32_t)strlen(opts->entry) + 1,
		.subgroup_size = (uint32_t)opts->subgroup_size,
		.flags = (uint32_t)opts->flags,
	};
	const uint64_t size = sizeof(head) + constants_size + head.entry_size + kernel->module_size;
	char *at;

	if (size > WEIR_WIRE_MAX_KERNEL)
		return fail(-E2BIG, "a kernel and its constants may take %u MiB on the wire",
			    WEIR_WIRE_MAX_KERNEL >> 20);
	at = wire_grow(body, size);
	if (!at)
		return -ENOMEM;
	snprintf(head.label, sizeof(head.label), "%s", opts->label);
	at = mempcpy(at, &head, sizeof(head));
	if (constants_size)
		at = mempcpy(at, opts->constants, constants_size);
	at = mempcpy(at, opts->entry, head.entry_size);
	memcpy(at, kernel->module, kernel->module_size);
	return 0;
}

int wire_decode_statistics(const void *result, size_t size, struct weir_statistic *out)
{
	const struct weir_wire_statistic *wire = result;
	const size_t count = size / sizeof(*wire);

	if (size % sizeof(*wire) || count > WEIR_WIRE_MAX_STATISTICS)
		return malformed("%zu bytes of statistics", size);
	for (size_t i = 0; i < count; i++, wire++) {
		if (!is_terminated(wire->name) || !is_terminated(wire->description) ||
		    wire->type > WEIR_STATISTIC_BOOL)
			return malformed("statistic %zu has no end, or an unknown type", i);
		out[i] = (struct weir_statistic){
			.executable = wire->executable,
			.type = wire->type,
			.value.u64 = wire->value,
		};
		if (wire->type == WEIR_STATISTIC_BOOL)
			out[i].value.u64 = wire->value != 0;
		memcpy(out[i].name, wire->name, sizeof(out[i].name));
		memcpy(out[i].description, wire->description, sizeof(out[i].description));
	}
	return (int)count;
}
