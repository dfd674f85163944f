/* SPDX-License-Identifier: MIT */
/*
 * What a driver gives the scheduler, and how it reports back.  A driver includes
 * this folder and the layers below it, and nothing else of the library.
 *
 * Arguments are already checked.  No lock of the library is held during a call but
 * busy(), and a failure is explained with fail().  One thread at a time runs a stream,
 * so the calls about one stream and its batches never overlap.  That thread may
 * be in a timed wait, so those calls must not compile or use the disk, and only
 * poll() may wait for the device.
 */
#ifndef WEIR_OP_DRIVER_H
#define WEIR_OP_DRIVER_H

#include "lib/base/list.h"
#include "lib/io/node.h"
#include "lib/op/device.h"
#include "lib/op/graph.h"

/* Who carries out an operation. */
enum route {
	/* The driver: it goes into a batch. */
	ROUTE_DEVICE,
	/* Ask again once the stream's earlier batches have retired. */
	ROUTE_DRAIN,
	/*
	 * The library.  It holds a wait.  Of a replay it offers the next operation by
	 * itself, and then asks about the replay again.  The rest it does itself once
	 * earlier batches have retired, through the buffers' host addresses.  Only a write
	 * or a read can do without one: that is staged.
	 */
	ROUTE_HOST,
};

/* From batch_add(): submit the batch, and offer this operation again in the next. */
#define BATCH_FULL 1

/* A run of one stream's operations, which ends at every fence.  Drivers embed it. */
struct batch {
	struct driver_stream *stream; /* set once batch_open() has returned */

	/* The driver's to set, by the end of batch_submit(). */
	int64_t cost_ns; /* an estimate; batches that cost 0 never hold others back */
	uint64_t ticket; /* passed on to the fence that follows the batch */

	/* Room for the scheduler's notes, which saves it an allocation. */
	struct list link;
	uint64_t first;			 /* the number of its first operation */
	const struct weir_op *op;	 /* that operation, or the part of it that came first */
	int64_t opened_at, completed_at; /* while tracing */
	struct failure failure;
	bool counted; /* as in flight on its queue */
	bool complete;
};

/* Of one kernel.  As many as fit one reply of a daemon; drivers give a few dozen. */
struct statistics {
	struct weir_statistic items[120];
	size_t count;
};

/* An object that is checked and built, but that the driver has not seen. */
struct creation {
	struct object *object; /* NULL for a place in the array that is to be left out */
	enum weir_creation_kind kind;
	/* A kernel's.  The module is the caller's, and need not be aligned. */
	const void *spirv;
	size_t size;
	struct weir_kernel_opts opts;
};

/* With a failure, the thread's message is its.  The object may be destroyed before this returns. */
typedef void creation_ended_fn(void *user, size_t index, int status);

#define LOAD_PIECE_SIZE (256 * KiB)
/* From load_finish(): the device has not kept the bytes that it was offered. */
#define LOAD_LACKED 1

struct load_piece {
	struct weir_slice dst;
	void *bytes;
	enum {
		LOAD_SEND,
		LOAD_OFFER, /* only name the bytes, which load_start() alone may read */
		LOAD_KEEP,  /* send them, for the device to keep too */
	} way;
	void *priv;
};

typedef int device_list_fn(void *user, const struct weir_device_info *info, const char *problem);

/* An entry marked optional may be NULL. */
struct driver {
	/* Whether @name, a device name, is for this driver to open. */
	bool (*claims)(const char *name);
	/* Optional.  As weir_device_list(). */
	int (*list)(device_list_fn *fn, void *user);
	/* Optional.  If one of its devices is @node's, gives that device's @name. */
	int (*find_node)(const struct node_id *node, char *name, size_t size);
	/* Sets the device's priv, info, n_queues and depth.  @opts is never NULL. */
	int (*open)(struct weir_device *device, const char *name,
		    const struct weir_device_opts *opts);
	/* Every object of the device is gone.  Never runs on a thread that the driver made. */
	void (*close)(struct weir_device *device);
	/*
	 * Optional.  The device has failed or was aborted.  From the return on, neither
	 * poll() nor the driver's own threads touch an operation, borrowed memory or a
	 * batch, and the scheduler retires the batches in flight without waiting.
	 */
	void (*halt)(struct weir_device *device);
	/* Optional.  After halt(): whether the work left running has ended by @deadline. */
	bool (*quiesce)(struct weir_device *device, int64_t deadline);
	/*
	 * Optional.  The device's busy_streams has grown.  Unlike the rest, this is called
	 * under the scheduler's lock, so it must not wait, take a lock or report an event.
	 */
	void (*busy)(struct weir_device *device);
	/* Optional.  Slow work that upkeep_wanted() asked for, on a thread that has the time. */
	void (*upkeep)(struct weir_device *device);
	/* Fills in all but buffers and used. */
	int (*memory)(struct weir_device *device, struct weir_memory_info *info);

	/* Sets the buffer's priv, and its host address where it has one.  It may be shared. */
	int (*buffer_create)(struct weir_buffer *buffer);
	void (*buffer_destroy)(struct weir_buffer *buffer);
	/* Optional.  Brackets the library's own accesses through the host address. */
	int (*access_begin)(const struct weir_slice *slice, bool write);
	int (*access_end)(const struct weir_slice *slice, bool write);

	/* Optional.  The kernel is reflected and fits the limits; @words are aligned. */
	int (*kernel_create)(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			     const struct weir_kernel_opts *opts);
	void (*kernel_destroy)(struct weir_kernel *kernel);
	/* With kernel_create(), and like it, but it fills in @out and leaves nothing to destroy. */
	int (*kernel_inspect)(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			      const struct weir_kernel_opts *opts, struct statistics *out);
	/*
	 * With kernel_create().  Before each indirect launch is queued, on the caller's thread:
	 * makes what the driver needs for those, or says why it has none.
	 */
	int (*prepare_indirect)(struct weir_device *device);

	/* Optional, for a driver that keeps state in these objects' priv. */
	int (*stream_create)(struct driver_stream *stream);
	void (*stream_destroy)(struct driver_stream *stream);
	int (*graph_create)(struct weir_graph *graph);
	void (*graph_destroy)(struct weir_graph *graph);
	void (*timer_destroy)(struct driver_timer *timer);
	/*
	 * With the device's creates_many.  In place of their own create(), for buffers without
	 * flags, kernels and graphs.  Reports each once.  Those that fail are still destroyed.
	 */
	void (*create_many)(struct weir_device *device, const struct creation *creations,
			    size_t count, creation_ended_fn *ended, void *user);

	/*
	 * Optional: a stream's loads come in pieces, on a worker, while it has no batches.  Each
	 * that has started is finished, in order, which waits for it.
	 */
	int (*load_start)(struct driver_stream *stream, struct load_piece *piece);
	int (*load_finish)(struct driver_stream *stream, struct load_piece *piece);

	/*
	 * Optional: without it everything is ROUTE_HOST, and the rest is unused.  A
	 * wait is offered only if its fence is this device's and all the work before
	 * that fence is submitted; the fence's queue and ticket are then valid.
	 */
	enum route (*route)(struct driver_stream *stream, const struct weir_op *op);
	/* @op is the first that the batch will be offered. */
	int (*batch_open)(struct driver_stream *stream, const struct weir_op *op,
			  struct batch **out);
	/*
	 * 0, BATCH_FULL or an error; after an error the batch is still submitted.  Of two
	 * empty batches in a row, one takes at least a part of @op.  @op stays valid until
	 * the batch that took its last part retires.  Of a replay it takes as many operations
	 * as it likes, and counts them in the stream's replayed.  Round a launch, the checker adds
	 * a fill and a read of up to 2 KiB of a buffer of its own, without asking route().
	 */
	int (*batch_add)(struct batch *batch, const struct weir_op *op);
	/* After success the driver owes one batch_ended(), in each stream's order. */
	int (*batch_submit)(struct batch *batch);
	/*
	 * Ends every opened batch, once, in order.  If it @ran, this is the place to
	 * deliver reads and report timers; an error fails the stream.
	 */
	int (*batch_retire)(struct batch *batch, bool ran);
	/*
	 * Optional, if the driver's own threads end batches.  Waits until a batch on
	 * @queue has ended, or for @timeout_ns.  One thread at a time polls a queue, and
	 * some thread does while the queue has batches in flight.
	 */
	void (*poll)(struct weir_device *device, uint32_t queue, int64_t timeout_ns);
	/*
	 * With WEIR_FEATURE_SYNC_FILE_EXPORT.  A sync_file for @stream's batches up to
	 * @ticket at least, or -1 if those are done.  From any thread, at any time.
	 */
	int (*export_sync_file)(struct driver_stream *stream, uint64_t ticket, int *out);
};

/* For timer_measured(): a reset took the start away. */
#define TIMER_CANCELLED UINT64_MAX

/*
 * A device's events: how its driver reports back, from any thread.  None waits or
 * calls the driver, so the driver may hold locks of its own.
 */
struct driver_events {
	/* A @status other than 0 fails the stream from the batch's start. */
	void (*batch_ended)(struct batch *batch, int status, const char *message);
	/* While tracing, in batch_retire(): it took @ns, up to @end by now_ns() (0: unknown). */
	void (*batch_timed)(struct batch *batch, int64_t ns, int64_t end);
	/* halt() follows on a library thread. */
	void (*device_lost)(struct weir_device *device, int status, const char *message);
	/* A clock of @stream's read @ns at @op, a timer's start or stop. */
	int (*timer_reached)(struct driver_stream *stream, const struct weir_op *op, uint64_t ns);
	/* In place of that, for a driver that pairs starts and stops itself. */
	void (*timer_measured)(struct driver_stream *stream, struct driver_timer *timer,
			       uint64_t ns);
	/* upkeep() follows on a library thread, unless the process is exiting. */
	void (*upkeep_wanted)(struct weir_device *device);
};

#endif
