/* SPDX-License-Identifier: MIT */
/* What the tests on simulated boards share. */
#ifndef WEIR_TESTS_BOARDS_RIG_H
#define WEIR_TESTS_BOARDS_RIG_H

#include "tests/layer/board.h"
#include "tests/support.h"

#define GROUP_WORDS 64 /* that one workgroup of the adding kernel covers */
#define GROUP_BYTES (GROUP_WORDS * sizeof(uint32_t))

/* A device, a stream and the adding kernel. */
struct rig {
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_kernel *add;
};

/* Starts the program again under the layer, unless it is there already. */
void enter_layer(char **argv);
/* From now on this program's ioctl() answers for the layer's sync_files. */
void simulate_sync_files(void);
int count_profiles(void);

/* @description: as for board_select(). */
struct rig rig_open(const char *description);
/* Also checks that no Vulkan object is left. */
void rig_close(struct rig *rig);
struct weir_buffer *rig_buffer(struct rig *rig, uint64_t size);
struct weir_stream *rig_stream(struct rig *rig);

/* @opts may be NULL. */
int create_add(struct weir_device *device, const struct weir_kernel_opts *opts,
	       struct weir_kernel **out);
/* Queues @dst = @src + @addend, over all the words of @dst. */
int launch_add(struct weir_stream *stream, struct weir_kernel *add, struct weir_buffer *dst,
	       struct weir_buffer *src, uint32_t addend);
void assert_words(struct weir_buffer *buffer, uint32_t value);

/*
 * A whole small program, from opening a device to releasing it.  Returns its
 * first error, with the words in @message; a wrong result fails the test.
 */
int run_program(char message[256]);

uint64_t total_submissions(void);

/* Fails unless @condition comes true in time. */
#define await(condition)                                                 \
	for (int64_t end_ = deadline_after(TEST_PATIENCE); !(condition); \
	     nanosleep(&(struct timespec){ .tv_nsec = MSEC }, NULL))     \
	ck_assert_msg(now_ns() < end_, "never came true: %s", #condition)

void add_clock_tests(Suite *suite);
void add_graph_tests(Suite *suite);
void add_loss_tests(Suite *suite);
void add_memory_tests(Suite *suite);
void add_open_tests(Suite *suite);
void add_queue_tests(Suite *suite);
void add_row_tests(Suite *suite);
void add_statistics_tests(Suite *suite);

#endif
