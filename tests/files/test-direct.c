// SPDX-License-Identifier: MIT
/* The page cache and O_DIRECT. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/files/files.h"

#define NOBODY 65534

static const struct {
	size_t offset, file_offset, size;
} ranges[] = {
	{ 0, 0, FILE_SIZE },
	{ 4099, 4099, FILE_SIZE - 5000 }, /* ragged at both ends, and aligned in between */
	{ 0, 77, FILE_SIZE - 77 },	  /* memory and file are never aligned together */
	{ 2 * MiB - 1, 511, 2 },
	{ 3, FILE_SIZE - 1, 1 },
};

static void assert_loads_all_ranges(struct rig *rig, int fd, bool uncached)
{
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if (uncached)
			test_evict(rig->fd);
		assert_loads(rig, fd, ranges[i].offset, ranges[i].file_offset, ranges[i].size);
	}
	ck_assert_pstr_eq(weir_device_fallback(rig->device, WEIR_FALLBACK_BUFFERED), NULL);
}

START_TEST(cached_files_come_from_the_cache)
{
	struct rig rig = rig_create();

	rig_open(&rig, _i);
	assert_loads_all_ranges(&rig, rig.fd, false);
	ck_assert_uint_eq(tamper.direct_reads, 0);
	rig_close(&rig);
}
END_TEST

START_TEST(uncached_files_spare_the_cache)
{
	struct rig rig;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	ck_assert_uint_lt(test_cached_bytes(rig.fd), FILE_SIZE / 8);
	/* As a tensor lies behind a header. */
	test_evict(rig.fd);
	assert_loads(&rig, rig.fd, 0, 72, FILE_SIZE - 72);
	ck_assert_uint_lt(test_cached_bytes(rig.fd), FILE_SIZE / 8);
	assert_loads_all_ranges(&rig, rig.fd, true);
	ck_assert_int_eq(fcntl(rig.fd, F_GETFL) & O_DIRECT, 0);
	rig_close(&rig);
}
END_TEST

/* The kernel does not tell such a user which pages are cached. */
START_TEST(another_users_file_is_read_the_right_way)
{
	struct rig rig;

	skip_unless(geteuid() == 0, "only root can become another user");
	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	assert_sys(fchmod(rig.fd, 0644));
	assert_sys(setresuid(NOBODY, NOBODY, NOBODY));
	assert_sys(prctl(PR_SET_DUMPABLE, 1L)); /* for the leak checker */
	rig_open(&rig, WAY_HOST);

	/* On overlayfs, as in most containers, it cannot ask at all, and takes the page cache. */
	if (preadv2(rig.fd, &(struct iovec){ &(char){ 0 }, 1 }, 1, 0, RWF_NOWAIT) < 0 &&
	    errno == EOPNOTSUPP) {
		assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
		ck_assert_uint_eq(tamper.direct_reads, 0);
		rig_close(&rig);
		return;
	}

	/* Asking starts a read, which can be over by the time the answer is given. */
	for (int i = 0; i < 20 && !tamper.direct_reads; i++) {
		test_evict(rig.fd);
		assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	}
	ck_assert_uint_gt(tamper.direct_reads, 0);

	ck_assert_int_eq(pread(rig.fd, rig.data, FILE_SIZE, 0), FILE_SIZE);
	tamper.direct_reads = 0;
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	ck_assert_uint_eq(tamper.direct_reads, 0);
	rig_close(&rig);
}
END_TEST

START_TEST(a_refusal_midway_loses_nothing)
{
	static const enum fault faults[] = { FAULT_ADDRESS, FAULT_ALIGNMENT, FAULT_SHORT };
	static const char *const reasons[] = {
		[FAULT_ADDRESS] = "EFAULT",
		[FAULT_ALIGNMENT] = "refused an O_DIRECT read",
		[FAULT_SHORT] = "came back short",
	};
	struct weir_stream_info info = { .size = sizeof(info) };
	struct rig rig;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	tamper.fault = faults[_i / N_WAYS];
	tamper.fault_offset = 3 * MiB;
	rig_open(&rig, _i % N_WAYS);
	for (int i = 0; i < 2; i++) {
		test_evict(rig.fd);
		assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	}
	assert_fell_back(&rig, WEIR_FALLBACK_BUFFERED, reasons[tamper.fault]);
	assert_ok(weir_stream_query(rig.stream, &info));
	ck_assert_uint_eq(info.file_done, 2 * FILE_SIZE);
	rig_close(&rig);
}
END_TEST

/* As on the boards, whose GPU memory is mapped VM_PFNMAP. */
START_TEST(memory_that_cannot_be_pinned_spares_the_cache_too)
{
	struct rig rig;
	void *memory;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	weir_buffer_unref(rig.buffer);
	assert_ok(weir_buffer_create(rig.device, FILE_SIZE, WEIR_BUFFER_MAPPABLE, &rig.buffer));
	assert_ok(weir_buffer_map(rig.buffer, &memory));
	tamper.unpinnable = memory;

	/* Wherever the driver has put the buffer, this load is aligned alike. */
	assert_loads(&rig, rig.fd, 0, (uintptr_t)memory % getpagesize(), FILE_SIZE - 64 * KiB);
	ck_assert_uint_gt(tamper.unpinnable_reads, 0);
	ck_assert_uint_eq(test_cached_bytes(rig.fd), 0);
	assert_loads_all_ranges(&rig, rig.fd, true);
	rig_close(&rig);
}
END_TEST

/* By the flags of the mappings: "sh" is shared, and "dc" is left out of a child. */
static void assert_safe_from_fork(void *memory, size_t size)
{
	char *maps = test_read_file("/proc/self/smaps", NULL), *lines = maps, *line;
	bool overlaps = false;

	while ((line = strsep(&lines, "\n"))) {
		char *dash;
		const uint64_t start = strtoull(line, &dash, 16);

		if (*dash == '-')
			overlaps = ranges_overlap(start, strtoull(dash + 1, NULL, 16) - start,
						  (uintptr_t)memory, size);
		else if (overlaps && strstr(line, "VmFlags:"))
			ck_assert_msg(strstr(line, " sh") || strstr(line, " dc"),
				      "a direct read of %zu bytes at %p has %s", size, memory,
				      line);
	}
	free(maps);
}

/* open(2) warns that such a read may end up in the child's copy of a page. */
START_TEST(no_direct_read_is_aimed_at_copy_on_write_memory)
{
	/* Lavapipe takes a buffer that large from the heap, so others share its first page. */
	const size_t size = 33 * MiB, part = 2 * MiB;
	struct weir_buffer *large, *small;
	struct rig rig;
	void *memory;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	assert_ok(weir_buffer_create(rig.device, size, WEIR_BUFFER_MAPPABLE, &large));
	assert_ok(weir_buffer_create(rig.device, MiB - 1, 0, &small));
	assert_ok(weir_buffer_map(large, &memory));
	tamper.before_direct_read = assert_safe_from_fork;

	assert_ok(weir_stream_load(rig.stream, large, 0, rig.fd, (uintptr_t)memory % 4096, part));
	assert_ok(weir_stream_load(rig.stream, large, size - part, rig.fd,
				   3 * MiB + (uintptr_t)memory % 4096, part));
	assert_ok(weir_stream_load(rig.stream, small, 0, rig.fd, 6 * MiB, MiB - 1));
	assert_ok(weir_stream_sync(rig.stream));
	test_evict(rig.fd);
	assert_loads(&rig, rig.fd, 0, 77, part);
	ck_assert_uint_gt(tamper.direct_reads, 0);
	weir_buffer_unref(small);
	weir_buffer_unref(large);
	rig_close(&rig);
}
END_TEST

START_TEST(short_reads_are_continued)
{
	struct rig rig = rig_create();

	tamper.buffered_limit = 99999;
	rig_open(&rig, _i);
	assert_loads(&rig, rig.fd, 1, 0, FILE_SIZE - 1);
	rig_close(&rig);
}
END_TEST

START_TEST(an_early_end_is_not_blamed_on_o_direct)
{
	struct rig rig;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	assert_sys(ftruncate(rig.fd, 3000001));
	test_evict(rig.fd);
	assert_ok(weir_stream_load(rig.stream, rig.buffer, 0, rig.fd, 0, 4 * MiB));
	assert_stream_fails(&rig, -ENODATA, "3000001");
	ck_assert_pstr_eq(weir_device_fallback(rig.device, WEIR_FALLBACK_BUFFERED), NULL);
	assert_loads(&rig, rig.fd, 0, 0, 3000001);
	rig_close(&rig);
}
END_TEST

START_TEST(a_callers_o_direct_needs_no_alignment)
{
	struct rig rig;
	uint8_t *found;
	int direct;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	rig_open(&rig, _i);
	direct = reopen(rig.fd, O_RDWR | O_DIRECT);
	assert_loads_all_ranges(&rig, direct, true);

	found = malloc(FILE_SIZE);
	assert_ok(weir_stream_write(rig.stream, rig.buffer, 0, rig.data, FILE_SIZE));
	assert_ok(weir_stream_store(rig.stream, rig.buffer, 0, direct, 3, FILE_SIZE - 9));
	assert_ok(weir_stream_sync(rig.stream));
	ck_assert_int_eq(pread(rig.fd, found, FILE_SIZE, 0), FILE_SIZE);
	assert_bytes(found, rig.data, 3);
	assert_bytes(found + 3, rig.data, FILE_SIZE - 9);
	assert_bytes(found + FILE_SIZE - 6, rig.data + FILE_SIZE - 6, 6);
	ck_assert_int_eq(fcntl(direct, F_GETFL) & O_DIRECT, O_DIRECT);
	free(found);
	close(direct);
	rig_close(&rig);
}
END_TEST

/* As when a descriptor is handed to a process that may not open the file. */
START_TEST(a_file_that_cannot_be_reopened_still_loads)
{
	struct rig rig;
	int direct;

	skip_unless(have_direct_reads(), NO_DIRECT_READS);
	rig = rig_create_uncached();
	direct = reopen(rig.fd, O_RDONLY | O_DIRECT);
	assert_sys(fchmod(rig.fd, 0));
	sandbox_drop_capabilities();
	rig_open(&rig, _i);

	assert_loads_all_ranges(&rig, direct, true);
	assert_loads(&rig, rig.fd, 0, 0, FILE_SIZE);
	assert_fell_back(&rig, WEIR_FALLBACK_BUFFERED, "cannot be reopened");
	close(direct);
	rig_close(&rig);
}
END_TEST

void add_direct_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "direct", NULL);

	tcase_add_loop_test(tcase, cached_files_come_from_the_cache, 0, N_WAYS);
	tcase_add_loop_test(tcase, uncached_files_spare_the_cache, 0, N_WAYS);
	tcase_add_test(tcase, another_users_file_is_read_the_right_way);
	tcase_add_loop_test(tcase, a_refusal_midway_loses_nothing, 0, (N_FAULTS - 1) * N_WAYS);
	tcase_add_loop_test(tcase, memory_that_cannot_be_pinned_spares_the_cache_too, 0,
			    WAY_DEVICE);
	tcase_add_loop_test(tcase, no_direct_read_is_aimed_at_copy_on_write_memory, 0,
			    WAY_STAGED_THREADS);
	tcase_add_loop_test(tcase, short_reads_are_continued, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, an_early_end_is_not_blamed_on_o_direct, 0, N_WAYS);
	tcase_add_loop_test(tcase, a_callers_o_direct_needs_no_alignment, 0, WAY_DEVICE);
	tcase_add_loop_test(tcase, a_file_that_cannot_be_reopened_still_loads, 0, WAY_DEVICE);
}
