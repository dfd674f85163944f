/* SPDX-License-Identifier: MIT */
/*
 * What a remote device and weir-daemon say to each other; docs/protocol.md has the rules.
 *
 * Integers are little-endian, and members named zero must be.  Nothing here ever
 * changes: additions get new numbers, and are used once both ends have named
 * their extension.
 */
#ifndef WEIR_WIRE_H
#define WEIR_WIRE_H

#include <assert.h>
#include <stdint.h>

#define WEIR_WIRE_VERSION 1
#define WEIR_WIRE_MAGIC "weirwire"
#define WEIR_WIRE_PORT "7340"
#define WEIR_WIRE_SOCKET "/run/weir/socket"
#define WEIR_WIRE_KEY_IDENTITY "weir"

/* In bytes. */
#define WEIR_WIRE_MAX_OPS (64u << 10)	/* a batch's operations */
#define WEIR_WIRE_MAX_DATA (256u << 10) /* a batch's writes and reads together */
#define WEIR_WIRE_MAX_GRAPH (1u << 20)
#define WEIR_WIRE_MAX_OPEN_GRAPH (64u << 10) /* a graph with slots or open launches */
#define WEIR_WIRE_MAX_VALUES (16u << 10)     /* and its values */
#define WEIR_WIRE_MAX_REPLAYED (256u << 10)  /* the sum of a batch's graph_size */
#define WEIR_WIRE_MAX_KERNEL (65u << 20)
#define WEIR_WIRE_MAX_REPLY (64u << 10)
#define WEIR_WIRE_MIN_WINDOW (1u << 20)
/* A batch takes this much of the window, plus its body, its reads and its graph_sizes. */
#define WEIR_WIRE_BATCH_OVERHEAD 2048u

#define WEIR_WIRE_MAX_BINDING 4095
#define WEIR_WIRE_MAX_STATISTICS 120
#define WEIR_WIRE_MAX_MATRICES 64
/* In a graph, this plus a slot's number stands in the place of a buffer's id. */
#define WEIR_WIRE_SLOT (1u << 31)
/* A stream keeps so many sets of values: a graph's is the one at its id modulo this. */
#define WEIR_WIRE_VALUE_SETS 64
/* The result of a timer whose start a reset has cancelled. */
#define WEIR_WIRE_NO_TIME UINT64_MAX

/* The first bytes each way, in every version. */
struct weir_wire_greeting {
	char magic[8];
	uint16_t oldest, newest; /* versions; a daemon that agrees gives one twice */
	uint32_t zero;
};

/* The last bytes of a session whose worker crashed, outside TLS and perhaps in mid-frame. */
#define WEIR_WIRE_EPITAPH "the worker died"
struct weir_wire_epitaph {
	char text[15];
	uint8_t signal; /* 0x80, plus the signal's number if there was one */
};

/* Frames.  A reply has its request's type and id. */

enum weir_wire_type {
	/*			   request		result in the reply */
	WEIR_WIRE_OPEN = 1,	/* weir_wire_open	weir_wire_device */
	WEIR_WIRE_PING = 2,	/* empty		empty */
	WEIR_WIRE_MEMORY = 3,	/* empty		weir_wire_memory */
	WEIR_WIRE_BUFFER = 4,	/* weir_wire_buffer	empty */
	WEIR_WIRE_KERNEL = 5,	/* weir_wire_kernel	empty */
	WEIR_WIRE_STREAM = 6,	/* weir_wire_stream	weir_wire_queue */
	WEIR_WIRE_GRAPH = 7,	/* operations		empty */
	WEIR_WIRE_DESTROY = 8,	/* empty		no reply */
	WEIR_WIRE_BATCH = 9,	/* weir_wire_batch	a uint64_t of ns for each timer stop */
	WEIR_WIRE_DATA = 10,	/* the daemon's: what a batch read, just ahead of its reply */
	WEIR_WIRE_GOODBYE = 11, /* the daemon's: a reply that says why the session ends */
	WEIR_WIRE_INSPECT = 12, /* weir_wire_kernel	a weir_wire_statistic for each */
	WEIR_WIRE_MODULE = 13,	/* SPIR-V		empty */
	WEIR_WIRE_CACHED_MODULE = 14, /* weir_wire_digest	empty */
	WEIR_WIRE_KERNEL_OF = 15, /* weir_wire_kernel	empty; a module's id stands for its SPIR-V */
	WEIR_WIRE_SHARE = 16,	  /* empty		no reply */
	WEIR_WIRE_SYNC_FILE = 17, /* a batch's number	weir_wire_passed */
};

struct weir_wire_header {
	uint32_t size; /* of the body that follows */
	uint32_t id;   /* the object that the frame is about, or 0 */
	uint32_t type;
	uint32_t zero;
};

enum weir_wire_error {
	WEIR_WIRE_OK = 0,
	WEIR_WIRE_EIO = 1, /* and any number that the reader does not know */
	WEIR_WIRE_EINVAL = 2,
	WEIR_WIRE_ERANGE = 3,
	WEIR_WIRE_E2BIG = 4,
	WEIR_WIRE_ENOMEM = 5,
	WEIR_WIRE_EOPNOTSUPP = 6,
	WEIR_WIRE_ENOENT = 7,
	WEIR_WIRE_EAGAIN = 8,
	WEIR_WIRE_ECANCELED = 9,
	WEIR_WIRE_ENODEV = 10,
	WEIR_WIRE_EACCES = 11,
	WEIR_WIRE_EPROTO = 12,
	WEIR_WIRE_EUSERS = 13,
};

/* Followed by the result, then a message whose last byte is NUL. */
struct weir_wire_reply {
	uint32_t error;
	uint32_t result_size; /* 0 with an error */
};

enum weir_wire_extension {
	WEIR_WIRE_EXT_IDS = 1 << 0, /* weir_wire_ids follows weir_wire_device */
	WEIR_WIRE_EXT_INSPECT = 1 << 1, /* WEIR_WIRE_INSPECT may be sent */
	WEIR_WIRE_EXT_INDIRECT = 1 << 2, /* WEIR_WIRE_OP_LAUNCH_INDIRECT may be sent */
	WEIR_WIRE_EXT_BUDGET = 1 << 3, /* weir_wire_budget follows weir_wire_memory */
	WEIR_WIRE_EXT_KERNEL_FLAGS = 1 << 4, /* weir_wire_kernel may have flags */
	WEIR_WIRE_EXT_MATRICES = 1 << 5, /* with IDS: each weir_wire_matrix follows those */
	WEIR_WIRE_EXT_WEAK_BOUNDS = 1 << 7, /* the daemon agrees only if it has that fallback */
	WEIR_WIRE_EXT_SLOTS = 1 << 8, /* graphs may have slots and open launches */
	WEIR_WIRE_EXT_MANY = 1 << 9,  /* creations may overlap, and there are modules */
	WEIR_WIRE_EXT_CACHE = 1 << 10, /* with MANY: the daemon agrees only if it has a cache */
	WEIR_WIRE_EXT_SHARED = 1 << 11, /* weir_wire_shared comes with the reply to OPEN */
	WEIR_WIRE_EXT_SYNC_FILE = 1 << 12, /* WEIR_WIRE_SYNC_FILE may be sent */
	WEIR_WIRE_EXT_WAIT = 1 << 13,	   /* WEIR_WIRE_OP_WAIT may be sent */
	WEIR_WIRE_EXT_HEARTBEAT = 1 << 14, /* a reply to PING may come unasked */
};

struct weir_wire_open {
	uint64_t extensions; /* that the client knows */
	char device[256];    /* empty for the daemon's default */
};

/* From name on, as in struct weir_device_info. */
struct weir_wire_device {
	uint64_t extensions; /* that both ends know */
	uint32_t window;     /* bytes that unanswered batches may take */
	uint32_t max_id;
	/* The reason for each of these fallbacks, or empty. */
	char software[256], host_clock[256], staged[256];

	char name[256], model[256], driver[256];
	uint32_t type, n_queues;
	uint64_t features, memory_size, max_buffer_size, max_storage_size, max_uniform_size;
	uint32_t storage_alignment, uniform_alignment;
	uint32_t max_storage_bindings, max_uniform_bindings, max_params_size, max_shared_size;
	uint32_t max_groups[3], max_group_size[3], max_group_invocations;
	uint32_t subgroup_size, min_subgroup_size, max_subgroup_size, subgroup_operations;
	uint32_t spirv_version;
};

struct weir_wire_ids {
	uint32_t vendor_id, device_id, driver_id;
	uint32_t zero;
};

/* As in struct weir_matrix_shape. */
struct weir_wire_matrix {
	uint32_t m, n, k;
	uint32_t a_type, b_type, c_type, result_type;
	uint32_t saturates;
};

struct weir_wire_memory {
	uint64_t reserved, allocations;
};

/* As in struct weir_memory_info. */
struct weir_wire_budget {
	uint64_t available, flags;
};

struct weir_wire_buffer {
	uint64_t size;
	uint32_t flags; /* enum weir_buffer_flags */
	uint32_t zero;
};

/*
 * Over a Unix socket, a dma-buf's descriptor is passed no later than the first
 * byte of its frame: this request, which is a WEIR_WIRE_BUFFER too, or the reply
 * for a shareable buffer.  The device's features tell whether they may be sent.
 */
struct weir_wire_import {
	struct weir_wire_buffer buffer; /* without flags */
	uint64_t offset;
};

/* The result for a sync_file and, after WEIR_WIRE_SHARE, for a mappable buffer. */
struct weir_wire_passed {
	uint32_t descriptors; /* that come with the reply: 0 or 1 */
	uint32_t zero;
};

/* SHA-256. */
struct weir_wire_digest {
	uint8_t bytes[32];
};

/* Followed by the constants, the entry point's name and the module. */
struct weir_wire_kernel {
	uint32_t n_constants;
	uint32_t entry_size; /* with its NUL */
	uint32_t subgroup_size;
	uint32_t flags; /* enum weir_kernel_flags; zero without their extension */
	char label[64];
};

struct weir_wire_constant {
	uint32_t id, size;
	uint64_t bits;
};

/* As in struct weir_statistic.  A real value is the bits of an IEEE 754 double. */
struct weir_wire_statistic {
	char name[256], description[256];
	uint32_t executable, type;
	uint64_t value;
};

struct weir_wire_stream {
	uint32_t flags; /* enum weir_stream_flags */
	uint32_t zero;
};

struct weir_wire_queue {
	uint32_t queue;
	uint32_t zero;
};

enum weir_wire_batch_flags {
	WEIR_WIRE_BATCH_RESET = 1 << 0, /* clear the stream's failure first */
	/* At most one of these, with their extensions.  The first two go with a single write. */
	WEIR_WIRE_BATCH_KEEP = 1 << 1,	 /* the cache is to keep its bytes */
	WEIR_WIRE_BATCH_CACHED = 1 << 2, /* a weir_wire_digest stands for those bytes */
	WEIR_WIRE_BATCH_SHARED = 1 << 3, /* a uint64_t does: the area that has them */
};

/* Followed by the operations, then the bytes of each write in turn. */
struct weir_wire_batch {
	uint32_t flags;
	uint32_t ops_size;
	uint32_t read_size; /* the sum over its reads */
	uint32_t zero;
};

/* Operations.  A graph holds only copies, fills and launches. */

enum weir_wire_op_kind {
	WEIR_WIRE_OP_WRITE = 1,	      /* weir_wire_transfer */
	WEIR_WIRE_OP_READ = 2,	      /* weir_wire_transfer */
	WEIR_WIRE_OP_COPY = 3,	      /* weir_wire_copy */
	WEIR_WIRE_OP_FILL = 4,	      /* weir_wire_fill */
	WEIR_WIRE_OP_LAUNCH = 5,      /* weir_wire_launch */
	WEIR_WIRE_OP_TIMER_START = 6, /* weir_wire_timer */
	WEIR_WIRE_OP_TIMER_STOP = 7,  /* weir_wire_timer */
	WEIR_WIRE_OP_REPLAY = 8,      /* weir_wire_replay */
	WEIR_WIRE_OP_COPY_2D = 9,     /* weir_wire_copy_2d */
	WEIR_WIRE_OP_LAUNCH_INDIRECT = 10, /* weir_wire_launch_indirect */
	WEIR_WIRE_OP_SLOT = 16,	       /* weir_wire_op; in graphs only */
	WEIR_WIRE_OP_OPEN_LAUNCH = 17, /* weir_wire_op; in graphs only, just before a launch */
	WEIR_WIRE_OP_REPLAY_WITH = 18, /* weir_wire_replay_with */
	WEIR_WIRE_OP_WAIT = 19,	       /* weir_wire_wait; only as a batch's first */
};

struct weir_wire_op {
	uint32_t kind;
	uint32_t size; /* to the next operation: a multiple of 8 */
};

struct weir_wire_transfer {
	struct weir_wire_op op;
	uint32_t buffer, size;
	uint64_t offset;
};

struct weir_wire_copy {
	struct weir_wire_op op;
	uint32_t dst, src;
	uint64_t dst_offset, src_offset, size;
};

struct weir_wire_copy_2d {
	struct weir_wire_op op;
	uint32_t dst, src;
	uint64_t dst_offset, src_offset;
	uint32_t dst_pitch, src_pitch, width, height;
};

struct weir_wire_fill {
	struct weir_wire_op op;
	uint32_t buffer;
	uint32_t value; /* below 256 */
	uint64_t offset, size;
};

/* Followed by the bindings, by rising index, then the parameters. */
struct weir_wire_launch {
	struct weir_wire_op op;
	uint32_t kernel;
	uint32_t groups[3];
	uint32_t n_bindings, params_size;
};

/* Followed by the same. */
struct weir_wire_launch_indirect {
	struct weir_wire_op op;
	uint32_t kernel;
	uint32_t counts; /* the buffer that has the group counts */
	uint64_t offset;
	uint32_t n_bindings, params_size;
};

struct weir_wire_binding {
	uint32_t index, buffer;
	uint64_t offset, size;
};

struct weir_wire_timer {
	struct weir_wire_op op;
	uint64_t name;	/* pairs a stop with its start on the same stream */
	uint32_t clock; /* enum weir_clock */
	uint32_t zero;
};

struct weir_wire_replay {
	struct weir_wire_op op;
	uint32_t graph;
	uint32_t zero;
};

enum weir_wire_replay_flags {
	WEIR_WIRE_REPLAY_FRESH = 1 << 0, /* the values start as zeros, not as the last ones */
};

/*
 * Followed by changes to the graph's values.  Those are a weir_wire_slice for each
 * slot, then for each open launch three group counts and its parameters, padded to 4.
 */
struct weir_wire_replay_with {
	struct weir_wire_op op;
	uint32_t graph;
	uint32_t graph_size; /* of the body that created it; it counts against the window */
	uint32_t flags;
	uint32_t zero;
};

struct weir_wire_change {
	uint32_t index; /* of a word of 32 bits among the values */
	uint32_t word;
};

struct weir_wire_slice {
	uint32_t buffer;
	uint32_t zero;
	uint64_t offset, size;
};

struct weir_wire_wait {
	struct weir_wire_op op;
	uint64_t batch; /* a session's batches are numbered from 1 as they are sent */
};

/* Shared memory, over a Unix socket. */

#define WEIR_WIRE_RING_SIZE (128u << 10)
#define WEIR_WIRE_AREAS 8

/* What an end sets a flag to before it sleeps.  The other end clears that, and wakes it. */
enum weir_wire_sleep {
	WEIR_WIRE_SLEEP_SOCKET = 1 << 0, /* by a byte on the socket */
	WEIR_WIRE_SLEEP_FUTEX = 1 << 1,	 /* by FUTEX_WAKE on the flag; for a reader only */
};

/* Each count is of bytes, and wraps.  Byte N of the stream is at N modulo the size. */
struct weir_wire_ring {
	uint32_t written;
	uint32_t reader_sleeps; /* enum weir_wire_sleep */
	char apart[120];
	uint32_t taken;
	uint32_t writer_sleeps;
	char rest[120];
	char bytes[WEIR_WIRE_RING_SIZE];
};

struct weir_wire_shared {
	/* Each holds the bytes of one batch's writes, and then those of its reads. */
	char areas[WEIR_WIRE_AREAS][WEIR_WIRE_MAX_DATA];
	struct weir_wire_ring requests, replies;
};

#ifdef static_assert /* C99 has none */
#define WEIR_WIRE_SIZE(name, size) static_assert(sizeof(struct weir_wire_##name) == (size), #name)
WEIR_WIRE_SIZE(greeting, 16);
WEIR_WIRE_SIZE(epitaph, 16);
WEIR_WIRE_SIZE(header, 16);
WEIR_WIRE_SIZE(reply, 8);
WEIR_WIRE_SIZE(open, 264);
WEIR_WIRE_SIZE(device, 1672);
WEIR_WIRE_SIZE(ids, 16);
WEIR_WIRE_SIZE(matrix, 32);
WEIR_WIRE_SIZE(memory, 16);
WEIR_WIRE_SIZE(budget, 16);
WEIR_WIRE_SIZE(buffer, 16);
WEIR_WIRE_SIZE(import, 24);
WEIR_WIRE_SIZE(kernel, 80);
WEIR_WIRE_SIZE(constant, 16);
WEIR_WIRE_SIZE(statistic, 528);
WEIR_WIRE_SIZE(stream, 8);
WEIR_WIRE_SIZE(queue, 8);
WEIR_WIRE_SIZE(batch, 16);
WEIR_WIRE_SIZE(transfer, 24);
WEIR_WIRE_SIZE(copy, 40);
WEIR_WIRE_SIZE(copy_2d, 48);
WEIR_WIRE_SIZE(fill, 32);
WEIR_WIRE_SIZE(launch, 32);
WEIR_WIRE_SIZE(launch_indirect, 32);
WEIR_WIRE_SIZE(binding, 24);
WEIR_WIRE_SIZE(timer, 24);
WEIR_WIRE_SIZE(replay, 16);
WEIR_WIRE_SIZE(replay_with, 24);
WEIR_WIRE_SIZE(change, 8);
WEIR_WIRE_SIZE(slice, 24);
WEIR_WIRE_SIZE(passed, 8);
WEIR_WIRE_SIZE(digest, 32);
WEIR_WIRE_SIZE(wait, 16);
WEIR_WIRE_SIZE(ring, 131328);
WEIR_WIRE_SIZE(shared, 2359808);
#undef WEIR_WIRE_SIZE
#endif

#endif
