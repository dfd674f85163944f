// SPDX-License-Identifier: MIT
/* Opens a device on a simulated board, with the objects that most tests need. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/boards/rig.h"

void enter_layer(char **argv)
{
	const char *script = TOP_BUILDDIR "/tests/layer/with-board";

	unsetenv("WEIR_DEVICE");
	unsetenv("WEIR_DEBUG");
	unsetenv("WEIR_LOG");
	simulate_sync_files();
	if (getenv("WEIR_BOARD"))
		return;
	execl(script, script, board_profile(0), argv[0], NULL);
	perror(script);
	exit(EXIT_FAILURE);
}

int count_profiles(void)
{
	int n = 0;

	while (board_profile(n))
		n++;
	return n;
}

int create_add(struct weir_device *device, const struct weir_kernel_opts *opts,
	       struct weir_kernel **out)
{
	static const uint32_t words[] = {
#include "tests/boards/add.spv.h"
	};

	return weir_kernel_create(device, words, sizeof(words), opts, out);
}

struct rig rig_open(const char *description)
{
	struct rig rig;

	test_log_capture();
	board_select(description);
	rig.device = test_device_open();
	assert_contains(test_device_info(rig.device).model, "simulated");
	rig.stream = rig_stream(&rig);
	assert_ok(create_add(rig.device, NULL, &rig.add));
	return rig;
}

void rig_close(struct rig *rig)
{
	weir_kernel_unref(rig->add);
	weir_stream_unref(rig->stream);
	weir_device_unref(rig->device);
	await(board_count().objects == 0);
}

struct weir_buffer *rig_buffer(struct rig *rig, uint64_t size)
{
	struct weir_buffer *buffer;

	assert_ok(weir_buffer_create(rig->device, size, 0, &buffer));
	return buffer;
}

struct weir_stream *rig_stream(struct rig *rig)
{
	struct weir_stream *stream;

	assert_ok(weir_stream_create(rig->device, 0, &stream));
	return stream;
}

int launch_add(struct weir_stream *stream, struct weir_kernel *add, struct weir_buffer *dst,
	       struct weir_buffer *src, uint32_t addend)
{
	const struct weir_slice slices[] = { { src, 0, WEIR_WHOLE }, { dst, 0, WEIR_WHOLE } };
	const uint32_t groups[3] = { weir_buffer_size(dst) / GROUP_BYTES, 1, 1 };

	return weir_stream_launch(stream, add, groups, slices, 2, &addend, sizeof(addend));
}

void assert_words(struct weir_buffer *buffer, uint32_t value)
{
	size_t size = weir_buffer_size(buffer);
	uint32_t *words = test_random_bytes(0, size);

	assert_ok(weir_buffer_read(buffer, 0, words, size));
	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (words[i] != value)
			ck_abort_msg("word %zu is %u, not %u", i, words[i], value);
	free(words);
}

uint64_t total_submissions(void)
{
	struct board_counters counters = board_count();
	uint64_t total = 0;

	for (size_t i = 0; i < BOARD_MAX_QUEUES; i++)
		total += counters.submissions[i];
	return total;
}
