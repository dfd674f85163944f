/* SPDX-License-Identifier: MIT */
/*
 * Builds frames, and checks the shape of those that arrive.  Bodies are read in
 * place, so they must be aligned to 8.  Whatever is malformed is -EPROTO.
 */
#ifndef WEIR_WIRE_CODEC_H
#define WEIR_WIRE_CODEC_H

#include <weir-wire.h>
#include <weir.h>

#include "lib/base/error.h"

#define malformed(...) fail(-EPROTO, "malformed frame: " __VA_ARGS__)

/* The extensions that this version knows. */
#define WIRE_EXTENSIONS                                                                          \
	((uint64_t)(WEIR_WIRE_EXT_IDS | WEIR_WIRE_EXT_INSPECT | WEIR_WIRE_EXT_INDIRECT |         \
		    WEIR_WIRE_EXT_BUDGET | WEIR_WIRE_EXT_KERNEL_FLAGS | WEIR_WIRE_EXT_MATRICES | \
		    WEIR_WIRE_EXT_WEAK_BOUNDS | WEIR_WIRE_EXT_SLOTS | WEIR_WIRE_EXT_MANY |       \
		    WEIR_WIRE_EXT_CACHE | WEIR_WIRE_EXT_SHARED | WEIR_WIRE_EXT_SYNC_FILE |       \
		    WEIR_WIRE_EXT_WAIT | WEIR_WIRE_EXT_HEARTBEAT))
/* Those of them that pass descriptors. */
#define WIRE_LOCAL_EXTENSIONS ((uint64_t)(WEIR_WIRE_EXT_SHARED | WEIR_WIRE_EXT_SYNC_FILE))

/* An array of bytes that grows.  All zero is empty. */
struct wire_bytes {
	char *data;
	size_t size, capacity;
};

/* Appends @size bytes for the caller to set.  NULL without memory, and the message is set. */
void *wire_grow(struct wire_bytes *bytes, size_t size);
void wire_bytes_free(struct wire_bytes *bytes);

struct weir_wire_greeting wire_greeting(void);
/* -EPROTONOSUPPORT if @peer, "the daemon" or "the client", shares no version with us. */
int wire_check_greeting(const struct weir_wire_greeting *greeting, const char *peer);

/* Whether a client, or a daemon, may send a frame of this type and size. */
int wire_check_request(const struct weir_wire_header *header);
int wire_check_reply(const struct weir_wire_header *header);

static inline bool wire_is_import(const struct weir_wire_header *request)
{
	return request->type == WEIR_WIRE_BUFFER &&
	       request->size == sizeof(struct weir_wire_import);
}

/* Of a device's @features, those that work across a link whose ends know @extensions. */
static inline uint64_t wire_features(uint64_t features, uint64_t extensions,
				     bool passes_descriptors)
{
	if (!(extensions & WEIR_WIRE_EXT_INDIRECT))
		features &= ~(uint64_t)WEIR_FEATURE_INDIRECT_LAUNCH;
	if (!(extensions & WEIR_WIRE_EXT_KERNEL_FLAGS))
		features &= ~(uint64_t)WEIR_FEATURE_FULL_SUBGROUPS;
	if (!(extensions & WEIR_WIRE_EXT_MATRICES))
		features &= ~(uint64_t)WEIR_FEATURE_COOPERATIVE_MATRIX;
	if (!passes_descriptors)
		features &= ~(uint64_t)(WEIR_FEATURE_DMA_BUF_IMPORT | WEIR_FEATURE_DMA_BUF_EXPORT);
	if (!(extensions & WEIR_WIRE_EXT_SYNC_FILE))
		features &= ~(uint64_t)WEIR_FEATURE_SYNC_FILE_EXPORT;
	return features & ~(uint64_t)WEIR_FEATURE_WRAP;
}

struct wire_reply {
	int status; /* 0, or a negative errno */
	const void *result;
	size_t result_size;
	const char *message;
};

/* Of the whole frame, with its header. */
size_t wire_reply_size(const struct wire_reply *reply);
void wire_encode_reply(char *frame, uint32_t type, uint32_t id, const struct wire_reply *reply);
int wire_decode_reply(const void *body, size_t size, struct wire_reply *reply);

/* The result of WEIR_WIRE_OPEN.  Its extensions decide how much of it is sent. */
struct wire_welcome {
	struct weir_wire_device device;
	struct weir_wire_ids ids;
	struct weir_wire_matrix matrices[WEIR_WIRE_MAX_MATRICES];
};

static inline size_t wire_welcome_size(uint64_t extensions, size_t n_matrices)
{
	if (!(extensions & WEIR_WIRE_EXT_IDS))
		return sizeof(struct weir_wire_device);
	if (!(extensions & WEIR_WIRE_EXT_MATRICES))
		n_matrices = 0;
	return offsetof(struct wire_welcome, matrices) +
	       n_matrices * sizeof(struct weir_wire_matrix);
}

void wire_encode_device(struct wire_welcome *welcome, const struct weir_device_info *info);
struct weir_wire_matrix wire_encode_matrix(const struct weir_matrix_shape *shape);
/* @shapes has room for WEIR_WIRE_MAX_MATRICES. */
int wire_decode_device(const void *result, size_t size, struct weir_device_info *info,
		       struct weir_matrix_shape *shapes);

/* The result of WEIR_WIRE_MEMORY. */
struct wire_usage {
	struct weir_wire_memory memory;
	struct weir_wire_budget budget;
};

static inline size_t wire_usage_size(uint64_t extensions)
{
	return extensions & WEIR_WIRE_EXT_BUDGET ? sizeof(struct wire_usage) :
						   sizeof(struct weir_wire_memory);
}

struct wire_kernel {
	struct weir_kernel_opts opts;
	const void *module;
	size_t module_size;
};

int wire_encode_kernel(struct wire_bytes *body, const struct wire_kernel *kernel);
int wire_decode_kernel(const void *body, size_t size, struct wire_kernel *kernel);

int wire_encode_statistic(struct wire_bytes *result, const struct weir_statistic *statistic);
/* @out has room for WEIR_WIRE_MAX_STATISTICS.  Returns their count. */
int wire_decode_statistics(const void *result, size_t size, struct weir_statistic *out);

/* Checks each operation's shape, though not what it names, and sums up what they move. */
struct wire_totals {
	uint64_t written, read;
	uint64_t replayed; /* the sizes of the graphs that are given values */
	uint32_t timer_stops;
	bool fit_for_graph, fit_for_batch;
};

int wire_check_ops(const void *ops, size_t size, struct wire_totals *totals);
int wire_check_batch(const void *body, size_t size, struct wire_totals *totals);

/* @data_size counts its writes and its reads. */
static inline uint32_t wire_batch_cost(uint32_t flags, size_t ops_size, size_t data_size,
				       size_t replayed)
{
	if (flags & WEIR_WIRE_BATCH_CACHED)
		data_size = sizeof(struct weir_wire_digest);
	return (uint32_t)(WEIR_WIRE_BATCH_OVERHEAD + sizeof(struct weir_wire_batch) + ops_size +
			  data_size + replayed);
}

static inline bool wire_is_launch(const struct weir_wire_op *op)
{
	return op->kind == WEIR_WIRE_OP_LAUNCH || op->kind == WEIR_WIRE_OP_LAUNCH_INDIRECT;
}

/* What an open launch takes of its graph's values. */
static inline uint64_t wire_args_size(uint64_t params_size)
{
	return 3 * sizeof(uint32_t) + align_up(params_size, sizeof(uint32_t));
}

/* The two kinds of launch differ only in how they give their group counts. */
union wire_launch {
	struct weir_wire_launch direct;
	struct weir_wire_launch_indirect indirect;
};

static_assert(offsetof(struct weir_wire_launch, n_bindings) ==
		      offsetof(struct weir_wire_launch_indirect, n_bindings),
	      "launches are laid out alike");

static inline uint64_t wire_launch_size(uint64_t n_bindings, uint64_t params_size)
{
	return sizeof(struct weir_wire_launch) + n_bindings * sizeof(struct weir_wire_binding) +
	       align_up(params_size, 8);
}

#endif
