/* SPDX-License-Identifier: MIT */
/* Loads and stores when the kernel, the file system or the caller is awkward. */
#ifndef WEIR_TESTS_FILES_H
#define WEIR_TESTS_FILES_H

#include <stdatomic.h>

#include "tests/support.h"

/* Several requests, and a ragged end. */
#define FILE_SIZE (7 * MiB + 1234)

/* The ways from a file to a buffer. */
enum way {
	WAY_HOST,
	WAY_HOST_THREADS,
	WAY_DEVICE,
	WAY_STAGED,
	WAY_STAGED_THREADS,
	N_WAYS
};

struct rig {
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_buffer *buffer; /* of FILE_SIZE */
	uint8_t *data;		    /* what the file holds */
	int fd;
};

/* Makes the file.  Then the test may restrict its process, before the device is opened. */
struct rig rig_create(void);
void rig_open(struct rig *rig, enum way way);
void rig_close(struct rig *rig);
/* Loads from @fd, and checks those bytes and that all others are left alone. */
void assert_loads(struct rig *rig, int fd, uint64_t offset, uint64_t file_offset, size_t size);
/* Waits for the failure of a load or store, and leaves the stream usable. */
void assert_stream_fails(struct rig *rig, int status, const char *words);
/* @fallback is in effect, and was warned of once, with @words in the reason. */
void assert_fell_back(struct rig *rig, enum weir_fallback fallback, const char *words);
int reopen(int fd, int flags);
/* The stream waits for the fence that the first returns, until the second syncs it. */
struct weir_fence *rig_hold(struct rig *rig);
void rig_let_go(struct rig *rig, struct weir_fence *gate);
size_t count_threads_named(const char *prefix);

#define NO_DIRECT_READS "$TMPDIR has no uncached files, or no O_DIRECT"
bool have_direct_reads(void);
struct rig rig_create_uncached(void);

#define NO_SECCOMP "there are no seccomp filters here"
bool have_seccomp(void);
/* Gives @error for system call @number on all threads. */
void sandbox_deny(long number, int error);
/* Makes root as powerless as the owner of its files, on this thread and those it starts. */
void sandbox_drop_capabilities(void);

/* The library's reads pass through here on their way to the kernel. */
enum fault {
	FAULT_NONE,
	FAULT_ADDRESS,
	FAULT_ALIGNMENT,
	FAULT_SHORT,
	N_FAULTS
};

extern struct tamper {
	enum fault fault; /* for the O_DIRECT reads from @fault_offset on */
	uint64_t fault_offset;
	size_t buffered_limit;	/* cuts every other read short */
	const char *unpinnable; /* FILE_SIZE bytes where an O_DIRECT read gives EFAULT */
	void (*before_direct_read)(void *memory, size_t size);
	atomic_uint direct_reads, unpinnable_reads, ring_reads, plain_reads;
} tamper;

void add_crowd_tests(Suite *suite);
void add_descriptor_tests(Suite *suite);
void add_direct_tests(Suite *suite);
void add_uring_tests(Suite *suite);

#endif
