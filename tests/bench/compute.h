/* SPDX-License-Identifier: MIT */
/* y[i] += a * x[i] in one workgroup, through weir and by hand. */
#ifndef WEIR_BENCH_COMPUTE_H
#define WEIR_BENCH_COMPUTE_H

#include "tests/bench/raw.h"

#define CHAIN_LENGTH 1000
#define TRIP_SIZE 4096
#define TRIPS_PER_TURN 100

struct compute {
	struct weir_device *device;
	struct weir_kernel *kernel;
	struct weir_stream *stream;
	struct weir_buffer *x, *y;
};

void compute_open(struct compute *compute, const char *device_name);
/* With a stream and buffers of its own, on the device of @other. */
void compute_open_beside(struct compute *compute, const struct compute *other, uint32_t flags);
void compute_close(struct compute *compute);
void compute_queue(const struct compute *compute, unsigned int launches);
void compute_trip(const struct compute *compute);
/* Checks that y holds the work of @launches, and clears it. */
void compute_check(const struct compute *compute, unsigned int launches);

struct by_hand {
	struct raw raw;
	struct raw_kernel kernel;
	struct raw_launch launch;
	struct raw_buffer x, y;
};

void by_hand_open(struct by_hand *hand);
void by_hand_close(struct by_hand *hand);

/* Turns.  The first two take a struct compute, the others a struct by_hand. */
double compute_chain(void *state);
double compute_trips(void *state);
double by_hand_recording(void *state);
double by_hand_chain(void *state);
double by_hand_trips(void *state);

/* Makes a trip of every request on a socket, until the peer closes it. */
void by_hand_serve(int fd);
/* A turn as that peer, which takes a pointer to its descriptor. */
double by_hand_served_trips(void *state);

#endif
