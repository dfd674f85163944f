/* SPDX-License-Identifier: MIT */
/*
 * The link to a daemon.  Every transfer is non-blocking and happens under the
 * mutex, on whichever thread needs it, so a thread that waits for a short trip
 * sends and receives it itself.  One waiter at a time sleeps on the link.
 */
#ifndef WEIR_REMOTE_CONNECTION_H
#define WEIR_REMOTE_CONNECTION_H

#include <pthread.h>
#include <stdatomic.h>

#include "drivers/remote/pace.h"
#include "drivers/remote/ssh.h"
#include "drivers/remote/values.h"
#include "lib/io/link.h"
#include "lib/op/driver.h"
#include "lib/wire/codec.h"

/* Writes, reads and timer stops in one batch: so many of each. */
#define BATCH_MAX_PARTS 128

/* So many batches that have failed are remembered, for the waits that have yet to name them. */
#define MAX_FAILED 256

#define connection_of(owner) ((struct connection *)(owner)->object.device->priv)

struct remote_stream {
	uint32_t id;
	bool urgent;

	/* Under the mutex. */
	struct list unsent, sent; /* batches, in order */
	struct list ready_link;	  /* while some are unsent */
	uint64_t in_flight;	  /* the data of those that are sent */
	uint32_t n_areas;	  /* that they hold */
	struct list started_timers, released_timers;
	atomic_bool has_released_timers;

	/* For the thread that runs the stream. */
	struct list reading; /* the batches with reads that have not retired */
	uint32_t n_sharing;  /* those that use memory which the caller may have mapped */
	uint32_t n_waiting;  /* those that wait for another stream */
	uint32_t resets;
	bool reset_due;
	uint64_t progress; /* bytes of the next write or read that earlier batches took */
	struct sent_values values;
};

struct remote_batch {
	struct batch batch; /* a piece of a load has only its stream there, and its failure */
	bool is_load;
	struct remote_stream *stream;
	struct list link, reading_link;
	struct list pending_link; /* among the connection's, until it is answered */
	uint64_t number;	  /* on the wire, once it is sent */
	uint64_t awaited;	  /* the ticket of another stream's batch, or 0 */
	struct pace_mark sent_at;
	uint32_t flags;
	union { /* what may stand in the place of its writes' bytes */
		struct weir_wire_digest digest;
		uint64_t area;
	};
	struct wire_bytes frame; /* up to the bytes of its writes */
	uint32_t write_size, read_size, replayed, cost;
	uintptr_t reads_start, reads_end; /* a range that holds every read */
	bool shares, has_data, answered;
	uint64_t traced_ns; /* by the stop that is NULL */
	size_t n_pieces, n_reads, n_starts, n_stops;
	size_t n_discarded; /* stops after those, for timers that were released */
	struct iovec pieces[1 + BATCH_MAX_PARTS]; /* the frame, then its writes */
	struct iovec reads[BATCH_MAX_PARTS];
	struct driver_timer *stops[BATCH_MAX_PARTS];
};

/* How a batch's frame begins. */
struct frame_start {
	struct weir_wire_header header;
	struct weir_wire_batch batch;
};

struct connection {
	struct weir_device *device;
	struct ssh ssh;
	int64_t silence_ns;
	uint64_t extensions; /* that both ends know */
	uint32_t window, max_id;
	uint32_t exposed; /* the flags of buffers whose memory the caller may have mapped */
	int sleeper_fd, watcher_fd; /* eventfds that wake those two */
	pthread_t watcher;
	bool joined;
	atomic_bool watcher_idle; /* it sleeps with no timeout */
	atomic_bool work_begun;	  /* since it last looked */

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	/* The rest is under the mutex. */
	struct failure failure; /* once it is set, no batch is touched again */
	enum {
		NOT_SLEEPING,
		SLEEPING_IN_POLL,
		SLEEPING_ON_RING
	} sleeping;
	bool sleeper_sends, watcher_sends;
	bool batch_ended; /* a batch is complete, and poll() has not returned since */
	int64_t heard_at, pinged_at;
	struct list requests, pending; /* those, and the batches, that are not answered */
	uint32_t turns_taken;	       /* by requests: a bit for each type */
	struct wire_bytes ids;
	uint32_t free_id;
	uint64_t last_ticket, last_number;
	uint32_t n_urgent; /* streams */

	/* Sending. */
	struct wire_bytes control; /* frames other than batches, which go first */
	size_t control_sent;
	struct list ready;	      /* streams take turns, a batch each */
	struct remote_batch *sending; /* with its pieces from piece on still to go */
	struct iovec *piece;
	uint32_t window_used;
	uint32_t areas_taken; /* a bit for each */
	struct pace pace;
	struct {
		uint64_t ticket, number;
	} failed[MAX_FAILED];
	size_t n_failed; /* ever */
	bool blocked;	 /* something is waiting for room in the socket */
	bool broken;	 /* sending has failed: the receiving side will learn why */

	/* Receiving. */
	struct weir_wire_header header;
	size_t header_done, done;
	size_t read_index; /* of the batch whose data is arriving */
	struct wire_bytes body;
	struct io_link link;
};

/* dial.c: connects, shakes hands, and describes the device. */
int connection_dial(struct connection *connection, const char *name,
		    const struct weir_device_opts *opts);

/* connection.c */
int connection_open(struct weir_device *device, const char *name,
		    const struct weir_device_opts *opts);
void connection_close(struct weir_device *device);
void connection_halt(struct weir_device *device);
bool connection_quiesce(struct weir_device *device, int64_t deadline);
void connection_poll(struct weir_device *device, uint32_t queue, int64_t timeout_ns);
/* -EOPNOTSUPP, saying that the device then does @refusal, unless both ends know @extension. */
int connection_need(const struct connection *connection, enum weir_wire_extension extension,
		    const char *refusal);
/* Gives @batch its ticket. */
int connection_submit(struct connection *connection, struct remote_batch *batch);
/* For a batch that will never be answered. */
void connection_forget(struct connection *connection, struct remote_batch *batch);

/* Also tells the device of a failure, which cannot be done under the mutex. */
void connection_unlock(struct connection *connection);

/* The rest need the mutex. */

/* Ends the link with @status and the thread's message. */
void connection_fail(struct connection *connection, int status);
/* Moves what can be moved, both ways. */
void connection_pump(struct connection *connection);
void connection_wake_sleeper(struct connection *connection);
void connection_wake_waiters(struct connection *connection);
/* Sleeps, without the mutex, until something may have changed. */
void connection_await_change(struct connection *connection, int64_t deadline);
/* The batch that has @ticket, or NULL once that is answered. */
struct remote_batch *connection_find_batch(const struct connection *connection, uint64_t ticket);

/* send.c */
int send_control(struct connection *connection, uint32_t type, uint32_t id, const void *body,
		 size_t size);
void send_ready(struct connection *connection);
/* Gives back what sending @batch took: its share of the window, and its area. */
void send_answered(struct connection *connection, struct remote_batch *batch, bool failed);

/* receive.c */
void receive_ready(struct connection *connection);
/* After @status has ended the link: what that means for the device.  Sets the message. */
int receive_diagnose(struct connection *connection, int status);

/* watch.c: the thread that notices a dead daemon or a silent link.  These need no mutex. */
void *watch_link(void *arg);
void watch_work_begun(struct weir_device *device);

#endif
