// SPDX-License-Identifier: MIT
/* Runs the tests under load on $WEIR_DEVICE. */
#include "tests/pressure/pressure.h"

void assert_small_work_ends(struct weir_stream *working)
{
	struct weir_buffer *in = new_buffer(2 * SMALL), *out = new_buffer(2 * SMALL);
	uint8_t *data = random_bytes(2 * SMALL), *back = filled_bytes(0, 2 * SMALL);
	int fd = test_temp_file(data, SMALL);

	assert_ok(weir_stream_load(working, in, 0, fd, 0, SMALL));
	assert_ok(weir_stream_write(working, in, SMALL, data + SMALL, SMALL));
	transform(working, out, in);
	assert_ok(weir_stream_read(working, out, SMALL, back + SMALL, SMALL));
	assert_ok(weir_stream_store(working, out, 0, fd, 0, SMALL));
	assert_ends(record(working), 0);
	ck_assert_int_eq(pread(fd, back, SMALL, 0), SMALL);
	assert_bytes(back, transformed(data, 2 * SMALL), 2 * SMALL);
	close(fd);
}

int main(void)
{
	Suite *suite = suite_create("pressure");

	add_stall_tests(suite);
	add_mix_tests(suite);
	add_growth_tests(suite);
	return test_main(suite);
}
