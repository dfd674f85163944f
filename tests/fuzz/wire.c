// SPDX-License-Identifier: MIT
/* The input is what a client sends once it has the cpu device, and also a daemon's reply. */
#include <fcntl.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tools/daemon/session.h"

static void ignore(void *user UNUSED, enum weir_log_level level UNUSED, const char *message UNUSED)
{
}

static void run_session(const uint8_t *data, size_t size)
{
	static const struct settings settings = {
		.max_memory = 4 * MiB,
		.max_objects = 32,
		.max_queued = WEIR_WIRE_MIN_WINDOW,
	};
	static const struct weir_wire_open request = { UINT64_MAX, "cpu" };
	static struct io_link link;
	const int in = fuzz_file(data, size), out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct session *session;
	int r;

	require(out >= 0 && lseek(in, 0, SEEK_SET) == 0);
	weir_log_set_handler(ignore, NULL);
	io_link_init(&link, in, out);
	require(session_open(&link, &settings, &request, &session) == 0);
	r = session_run(session);
	require(r == -ECONNRESET || r == -EPROTO);
	require(session->table.memory <= settings.max_memory);
	require(session->table.n_objects <= settings.max_objects);
	require(session->outbox.window_used <= settings.max_queued);
	session_close(session);
	close(out);
}

static void decode_reply(const uint8_t *data, size_t size)
{
	static struct weir_statistic statistics[WEIR_WIRE_MAX_STATISTICS];
	static struct weir_matrix_shape shapes[WEIR_WIRE_MAX_MATRICES];
	char *body = malloc(size + !size);
	struct weir_device_info info;
	struct wire_reply reply;

	require(body);
	memcpy(body, data, size);
	if (wire_decode_reply(body, size, &reply) == 0) {
		require(reply.status <= 0 && reply.message + strlen(reply.message) < body + size);
		if (wire_decode_device(reply.result, reply.result_size, &info, shapes) == 0)
			require(strlen(info.name) < sizeof(info.name) &&
				info.n_matrix_shapes <= WEIR_WIRE_MAX_MATRICES);
		for (int n = wire_decode_statistics(reply.result, reply.result_size, statistics);
		     n > 0; n--)
			require(strlen(statistics[n - 1].name) < sizeof(statistics->name));
	}
	free(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode_reply(data, size);
	run_session(data, size);
	return 0;
}
