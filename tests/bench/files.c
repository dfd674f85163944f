// SPDX-License-Identifier: MIT
/* The workloads that load files. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/bench/compute.h"
#include "tests/bench/footprint.h"

#define DEPTH 16
#define SEED 1
#define MAX_CHAINS 150 /* so that they fit in a stream */

enum {
	CACHED,
	UNCACHED
};

struct file {
	int fd;
	int direct_fd; /* -1 if the file system has no O_DIRECT */
	size_t size;
	bool cached;
};

/* In the current folder, since /tmp is often memory. */
static struct file create_file(bool cached)
{
	struct file file = { .size = bench_quick ? 16 * MiB : 512 * MiB, .cached = cached };
	void *piece = huge_alloc(HUGE_PAGE);
	char path[] = "bench-XXXXXX";

	file.fd = must_sys(mkostemp(path, O_CLOEXEC));
	file.direct_fd = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC);
	must_sys(unlink(path));
	for (size_t offset = 0; offset < file.size; offset += HUGE_PAGE) {
		pattern_fill(piece, offset, HUGE_PAGE, SEED);
		if (must_sys(write(file.fd, piece, HUGE_PAGE)) != HUGE_PAGE)
			die("the disk is full");
	}
	must_sys(fsync(file.fd));
	huge_free(piece, HUGE_PAGE);
	return file;
}

static void close_file(const struct file *file)
{
	if (file->direct_fd >= 0)
		close(file->direct_fd);
	close(file->fd);
}

static void prepare_cache(const struct file *file)
{
	if (!file->cached && posix_fadvise(file->fd, 0, 0, POSIX_FADV_DONTNEED))
		die("cannot drop the file from the page cache");
}

static struct weir_buffer *start_load(const struct file *file, struct weir_device *device)
{
	struct weir_buffer *buffer = create_buffer(device, file->size);

	must(weir_stream_load(weir_stream_current(device), buffer, 0, file->fd, 0, file->size));
	return buffer;
}

static void check_and_release(struct weir_buffer *buffer)
{
	pattern_check_buffer(buffer, SEED);
	weir_buffer_unref(buffer);
}

static double load(void *state)
{
	/* A device that is kept would hand out the last turn's pages, already faulted in. */
	struct weir_device *device = open_device(NULL);
	struct weir_buffer *buffer;
	int64_t start;
	double time;

	prepare_cache(state);
	start = now_ns();
	buffer = start_load(state, device);
	must(weir_stream_sync(weir_stream_current(device)));
	time = since(start);
	check_and_release(buffer);
	weir_device_unref(device);
	return time;
}

/* By Linux's own AIO, which a sandbox without io_uring still has. */
static void read_direct(const struct file *file, aio_context_t context, char *memory)
{
	size_t total = file->size / HUGE_PAGE, started = 0, ended = 0;

	while (ended < total) {
		struct io_event events[DEPTH];
		long n;

		for (; started < total && started - ended < DEPTH; started++) {
			struct iocb request = {
				.aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = file->direct_fd,
				.aio_buf = (uintptr_t)(memory + started * HUGE_PAGE),
				.aio_nbytes = HUGE_PAGE,
				.aio_offset = (int64_t)(started * HUGE_PAGE),
			};

			must_sys(
				syscall(SYS_io_submit, context, 1L, (struct iocb *[]){ &request }));
		}
		n = must_sys(syscall(SYS_io_getevents, context, 1L, (long)DEPTH, events, NULL));
		for (long i = 0; i < n; i++, ended++)
			if (events[i].res != HUGE_PAGE)
				die("an O_DIRECT read gave %ld", (long)events[i].res);
	}
}

static double read_by_hand(void *state)
{
	const struct file *file = state;
	aio_context_t context = 0;
	int64_t start;
	char *memory;
	double time;

	if (!file->cached)
		must_sys(syscall(SYS_io_setup, (long)DEPTH, &context));
	prepare_cache(file);
	start = now_ns();
	memory = huge_alloc(file->size);
	if (file->cached)
		must_sys(pread(file->fd, memory, file->size, 0));
	else
		read_direct(file, context, memory);
	time = since(start);

	pattern_check(memory, 0, file->size, SEED);
	huge_free(memory, file->size);
	if (context)
		must_sys(syscall(SYS_io_destroy, context));
	return time;
}

static void run_load(const struct workload *workload)
{
	struct file file = create_file(workload->variant == CACHED);

	if (file.cached || file.direct_fd >= 0)
		compare(workload, (struct side){ load, &file },
			(struct side){ read_by_hand, &file });
	else
		report_skip(workload, "this folder's file system has no O_DIRECT");
	close_file(&file);
}

static void run_peak_memory(const struct workload *workload)
{
	struct file file = create_file(false);
	struct weir_device *device = open_device(NULL);
	struct weir_buffer *buffer;
	double before, peak;

	prepare_cache(&file);
	before = process_status(getpid(), "VmRSS:");
	buffer = start_load(&file, device);
	must(weir_stream_sync(weir_stream_current(device)));
	peak = process_status(getpid(), "VmHWM:");
	check_and_release(buffer);
	report_figure(workload, ((peak - before) * KiB - (double)file.size) / MiB);
	weir_device_unref(device);
	close_file(&file);
}

struct overlap {
	struct file file;
	struct compute compute;
	unsigned int launches;
};

static double load_and_launch(const struct overlap *overlap, bool together)
{
	struct weir_stream *loader = weir_stream_current(overlap->compute.device);
	struct weir_buffer *buffer;
	int64_t start;
	double time;

	prepare_cache(&overlap->file);
	start = now_ns();
	buffer = start_load(&overlap->file, overlap->compute.device);
	if (!together)
		must(weir_stream_sync(loader));
	compute_queue(&overlap->compute, overlap->launches);
	must(weir_stream_sync(overlap->compute.stream));
	must(weir_stream_sync(loader));
	time = since(start);

	compute_check(&overlap->compute, overlap->launches);
	check_and_release(buffer);
	return time;
}

static double both_at_once(void *state)
{
	return load_and_launch(state, true);
}

static double one_then_the_other(void *state)
{
	return load_and_launch(state, false);
}

static void run_overlap(const struct workload *workload)
{
	struct overlap overlap = { .file = create_file(false) };
	double chains;

	/* Kernels that take about as long as the load, so that the best ratio would be a half. */
	compute_open(&overlap.compute, NULL);
	compute_chain(&overlap.compute);
	chains = one_then_the_other(&overlap) / compute_chain(&overlap.compute);
	overlap.launches = CHAIN_LENGTH * min_u64((uint64_t)chains + 1, MAX_CHAINS);

	compare(workload, (struct side){ both_at_once, &overlap },
		(struct side){ one_then_the_other, &overlap });
	compute_close(&overlap.compute);
	close_file(&overlap.file);
}

const struct workload file_workloads[] = {
	{ "load-cached", "one read of 512 MiB into new huge pages", 0.9, run_load,
	  .variant = CACHED },
	{ "load-uncached", "O_DIRECT reads, 16 in flight", 1.1, run_load, .variant = UNCACHED },
	{ "load-overlap", "the load, then the kernels", 0.8, run_overlap, .launches = true },
	{ "load-memory", "peak MiB beyond the buffer", 32, .run = run_peak_memory },
	{ "load-memory-staged", "peak MiB beyond the buffer", 32, run_peak_memory,
	  .debug = "staged" },
	{ 0 },
};
