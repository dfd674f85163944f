/* SPDX-License-Identifier: MIT */
/* A client's stream, with its batches from their arrival to their replies. */
#ifndef WEIR_DAEMON_STREAM_H
#define WEIR_DAEMON_STREAM_H

#include "lib/base/list.h"
#include "tools/daemon/graph.h"

struct session;
struct table;

struct stream {
	struct weir_stream *handle;
	bool urgent;
	struct list batches;	  /* the batches that are not answered, in order */
	struct list busy_link;	  /* while there are any */
	int64_t begun_at;	  /* when the first one's time began to count, or 0 */
	int fence_fd;		  /* of the first one's fence, or -1 */
	struct failure refusal;	  /* a refused operation fails the batches that follow */
	char *fetched;		  /* what a batch has from the cache, or NULL */
	struct wire_bytes timers; /* an array of struct running_timer */
	struct value_set value_sets[WEIR_WIRE_VALUE_SETS];
};

int stream_create(struct session *session, uint32_t flags, struct stream **out);
void stream_destroy(struct table *table, struct stream *stream);

/* Queues the batch that has arrived, and takes its body from the session. */
int stream_take_batch(struct session *session);
/* Answers the request that has arrived for a batch's sync_file. */
int stream_export_batch(struct session *session);
/* Answers the batches that have ended.  May free the stream, once it is no longer busy. */
int stream_collect(struct session *session, struct stream *stream, int64_t timeout_ns);
/* A descriptor that polls readable once there is one to answer, or -1 if there is none to spare. */
int stream_fd(struct stream *stream);
/* Drops its batches, once the device has been aborted.  May free the stream. */
void stream_abandon(struct session *session, struct stream *stream);

#endif
