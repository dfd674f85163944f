/* SPDX-License-Identifier: MIT */
/* Sharing, with real kernel objects, on $WEIR_DEVICE. */
#ifndef WEIR_GUEST_SHARING_H
#define WEIR_GUEST_SHARING_H

#include "tests/guest/kernel.h"
#include "tests/guest/spy.h"

/* All tests use one device, since opening it under emulation takes seconds. */
extern struct weir_device *device;
/* Each test has its own. */
extern struct weir_stream *stream;

TCase *sharing_case(Suite *suite, const char *name);
void add_buffer_tests(Suite *suite);
void add_fence_tests(Suite *suite);
void add_syncobj_tests(Suite *suite);
void add_camera_tests(Suite *suite);
void add_plan_tests(Suite *suite);

struct weir_buffer *import_all(const struct dma_buf *buf);
struct weir_fence *record(void);
void assert_pending(struct weir_fence *fence);
/* Waits for @fence, and releases it. */
void assert_signals(struct weir_fence *fence);

/* Work on the stream behind a fence. */
struct held_work {
	struct weir_buffer *buffer;
	struct weir_fence *done;
	uint8_t result[256];
};

/* Takes @fence.  Checks that the work is held, and that another stream runs meanwhile. */
void hold_work(struct held_work *work, struct weir_fence *fence);
void assert_work_ends(struct held_work *work);

#endif
