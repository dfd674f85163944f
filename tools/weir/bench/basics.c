// SPDX-License-Identifier: MIT
/* The benchmarks of a device's basic operations, and the buffers and the file that they use. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/weir/bench/basics.h"
#include "tools/weir/common/temporary.h"

/* Larger than caches, but a small part of a board's memory and a moment of a slow network. */
#define LOCAL_SIZE (64 * MiB)
#define REMOTE_SIZE (8 * MiB)
#define MEMORY_SHARE 32

static int run_launch(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;

	return report_weir(xorshift_launch(&rig->xorshift, stream, 1));
}

static int run_copy(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;

	return report_weir(
		weir_stream_copy(stream, rig->destination, 0, rig->source, 0, rig->size));
}

static int run_upload(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;

	return report_weir(
		weir_stream_copy(stream, rig->destination, 0, rig->mappable, 0, rig->size));
}

static int run_download(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;

	return report_weir(weir_stream_copy(stream, rig->mappable, 0, rig->source, 0, rig->size));
}

static int run_round_trip(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;
	struct weir_buffer *buffer = rig->xorshift.state ?: rig->destination;
	uint32_t in = 1, out;
	int r = weir_stream_write(stream, buffer, 0, &in, sizeof(in));

	if (r == 0 && rig->xorshift.kernel)
		r = xorshift_launch(&rig->xorshift, stream, 1);
	if (r == 0)
		r = weir_stream_read(stream, buffer, 0, &out, sizeof(out));
	return sync_after(stream, report_weir(r));
}

static int run_write(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;
	int r = weir_stream_write(stream, rig->destination, 0, rig->memory, rig->size);

	return sync_after(stream, report_weir(r));
}

static int run_read(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;
	int r = weir_stream_read(stream, rig->source, 0, rig->memory, rig->size);

	return sync_after(stream, report_weir(r));
}

static int run_load(void *user, struct weir_stream *stream)
{
	struct rig *rig = user;
	int r = weir_stream_load(stream, rig->destination, 0, rig->fd, 0, rig->size);

	return sync_after(stream, report_weir(r));
}

static int drop_cached_file(void *user)
{
	struct rig *rig = user;

	/* Pages that are not yet on the disk would stay. */
	if (!fdatasync(rig->fd))
		errno = posix_fadvise(rig->fd, 0, 0, POSIX_FADV_DONTNEED);
	return errno ? complain("cannot drop a file from the page cache: %m") : 0;
}

const struct benchmark benchmarks[N_BENCHMARKS] = {
	{ "launch", SCOPE_DEVICE, run_launch, false, NEEDS_KERNELS },
	{ "copy", SCOPE_DEVICE, run_copy, true, 0 },
	{ "upload", SCOPE_END_TO_END, run_upload, true, 0 },
	{ "download", SCOPE_END_TO_END, run_download, true, 0 },
	{ "round trip", SCOPE_ROUND_TRIP, run_round_trip, false, 0 },
	{ "write", SCOPE_ROUND_TRIP, run_write, true, 0 },
	{ "read", SCOPE_ROUND_TRIP, run_read, true, 0 },
	{ "file, cached", SCOPE_ROUND_TRIP, run_load, true, NEEDS_FILE },
	{ "file, uncached", SCOPE_ROUND_TRIP, run_load, true, NEEDS_FILE | NEEDS_DISK },
};

/* A board with no room for the file still gets the other figures. */
static void create_file(struct rig *rig)
{
	const char *folder = scratch_folder();
	int fd = scratch_open(folder);
	size_t done = 0;

	while (fd >= 0 && done < rig->size) {
		ssize_t n = write(fd, (char *)rig->memory + done, rig->size - done);

		if (n < 0)
			break;
		done += n;
	}
	if (fd < 0 || done < rig->size) {
		rig->left_out =
			format_text("files are left out: cannot write %s in %s: %m; set TMPDIR",
				    format_size(rig->size).text, folder);
		if (fd >= 0)
			close(fd);
		return;
	}
	rig->fd = fd;
	rig->on_disk = scratch_is_on_disk(fd);
	if (!rig->on_disk)
		rig->left_out = format_text(
			"uncached files are left out: %s is in memory; set TMPDIR", folder);
}

int rig_init(struct rig *rig, const struct target *target, bool with_file)
{
	const struct weir_device_info *info = &target->info;
	struct weir_buffer **buffers[] = { &rig->source, &rig->destination, &rig->mappable };
	uint32_t *words, word = 1;
	int r = 0;

	*rig = (struct rig){ .target = target, .fd = -1 };
	rig->size = info->features & WEIR_FEATURE_REMOTE ? REMOTE_SIZE : LOCAL_SIZE;
	while (rig->size > MiB &&
	       (rig->size > info->memory_size / MEMORY_SHARE || rig->size > info->max_buffer_size))
		rig->size /= 2;

	/* Bytes that neither a file system nor ssh can compress. */
	rig->memory = words = allocate(rig->size);
	for (size_t i = 0; i < rig->size / sizeof(word); i++)
		words[i] = word = xorshift_on_host(word, 1);
	if (with_file)
		create_file(rig);

	if (info->features & WEIR_FEATURE_KERNELS)
		r = xorshift_init(&rig->xorshift, target->device);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(buffers); i++) {
		uint32_t flags = buffers[i] == &rig->mappable ? WEIR_BUFFER_MAPPABLE : 0;

		r = weir_buffer_create(target->device, rig->size, flags, buffers[i]);
		/* Memory that was never written is one page of zeros, and reads too fast. */
		if (r == 0)
			r = weir_stream_fill(target->stream, *buffers[i], 0, 0x5a, rig->size);
	}
	return sync_after(target->stream, report_weir(r));
}

void rig_fini(struct rig *rig)
{
	xorshift_fini(&rig->xorshift);
	weir_buffer_unref(rig->source);
	weir_buffer_unref(rig->destination);
	weir_buffer_unref(rig->mappable);
	free(rig->memory);
	free(rig->left_out);
	if (rig->fd >= 0)
		close(rig->fd);
}

bool rig_can_run(const struct rig *rig, const struct benchmark *benchmark)
{
	if ((benchmark->needs & NEEDS_KERNELS) && !rig->xorshift.kernel)
		return false;
	if ((benchmark->needs & NEEDS_FILE) && rig->fd < 0)
		return false;
	return !(benchmark->needs & NEEDS_DISK) || rig->on_disk;
}

int rig_run(struct rig *rig, const struct benchmark *benchmark, const struct schedule *schedule,
	    struct benchmark_result *out)
{
	const struct workload workload = {
		.scope = benchmark->scope,
		.run = benchmark->run,
		.n_ops = 1,
		.prepare = benchmark->needs & NEEDS_DISK ? drop_cached_file : NULL,
		.user = rig,
	};

	*out = (struct benchmark_result){ .name = benchmark->name };
	if (measure(rig->target, &workload, schedule, &out->measurement) < 0)
		return -1;
	if (benchmark->bandwidth)
		out->bytes = rig->size;
	if (out->measurement.time.median_ms > 0)
		out->bytes_per_second = (double)out->bytes / out->measurement.time.median_ms * 1e3;
	return 0;
}

json_t *benchmark_result_to_json(const struct benchmark_result *result)
{
	json_t *row = json_pack("{ss}", "name", result->name);

	measurement_to_json(&result->measurement, row);
	if (result->bytes) {
		json_object_set_new(row, "bytes", json_integer((json_int_t)result->bytes));
		json_object_set_new(row, "bytes_per_second", json_real(result->bytes_per_second));
	}
	return row;
}

void benchmark_print_heading(void)
{
	print_line("%-16s%-12s%-7s%11s%11s%14s", "benchmark", "scope", "clock", "median", "std",
		   "bandwidth");
}

void benchmark_print_result(const struct benchmark_result *result)
{
	const struct measurement *measurement = &result->measurement;
	char bandwidth[64] = "";

	if (result->bytes)
		snprintf(bandwidth, sizeof(bandwidth), "%12s/s",
			 format_size((uint64_t)result->bytes_per_second).text);
	print_line("%-16s%-12s%-7s%11s%11s%s", result->name, scope_name(measurement->scope),
		   clock_name(measurement->clock), format_ms(measurement->time.median_ms).text,
		   format_ms(measurement->time.std_ms).text, bandwidth);
}
