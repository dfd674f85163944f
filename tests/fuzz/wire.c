// SPDX-License-Identifier: MIT
/*
 * The input is what a client sends once it has the cpu device: on a pipe, and in shared memory
 * whose counts it also sets.  And it is a daemon's reply.
 */
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/socket.h>

#include "tests/fuzz/fuzz.h"
#include "tools/daemon/session.h"

static const struct settings settings = {
	.max_memory = 4 * MiB,
	.max_objects = 32,
	.max_queued = WEIR_WIRE_MIN_WINDOW,
};

static char cache_folder[] = "/tmp/weir-fuzz-XXXXXX";
static struct io_link link_to_client;

static void ignore(void *user UNUSED, enum weir_log_level level UNUSED, const char *message UNUSED)
{
}

static int remove_one(const char *path, const struct stat *st UNUSED, int type UNUSED,
		      struct FTW *place UNUSED)
{
	return remove(path);
}

static void remove_cache(void)
{
	nftw(cache_folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static struct session *open_session(int in, int out)
{
	static const struct weir_wire_open request = { UINT64_MAX, "cpu" };
	static struct cache *cache;
	struct session *session;

	weir_log_set_handler(ignore, NULL);
	if (!cache)
		require(mkdtemp(cache_folder) && atexit(remove_cache) == 0 &&
			cache_open(cache_folder, 256 * KiB, "client-fuzz", &cache) == 0);
	io_link_init(&link_to_client, in, out);
	require(session_open(&link_to_client, &settings, cache, &request, &session) == 0);
	return session;
}

static void run_session(struct session *session)
{
	const int r = session_run(session);

	require(r == -ECONNRESET || r == -EPROTO);
	require(session->table.memory <= settings.max_memory);
	require(session->table.n_objects <= settings.max_objects);
	require(session->outbox.window_used <= settings.max_queued);
	session_close(session);
	io_link_fini(&link_to_client);
}

static void send_on_pipe(const uint8_t *data, size_t size)
{
	const int in = fuzz_file(data, size), out = open("/dev/null", O_WRONLY | O_CLOEXEC);

	require(out >= 0 && lseek(in, 0, SEEK_SET) == 0);
	run_session(open_session(in, out));
	close(out);
}

/* Its last bytes, which are zeros in a sound session, are added to the counts. */
static void send_in_ring(const uint8_t *data, size_t size)
{
	const struct weir_wire_header share = { .type = WEIR_WIRE_SHARE };
	struct weir_wire_shared *shared;
	struct session *session;
	uint32_t offsets[2];
	int fds[2];

	if (size < sizeof(offsets) || size > WEIR_WIRE_RING_SIZE)
		return;
	memcpy(offsets, data + size - sizeof(offsets), sizeof(offsets));
	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) == 0);
	session = open_session(fds[0], fds[0]);
	shared = link_to_client.shared;
	memcpy(shared->requests.bytes, data, size);
	shared->requests.written = size + offsets[0];
	shared->replies.taken = offsets[1];
	require(write(fds[1], &share, sizeof(share)) == sizeof(share) &&
		shutdown(fds[1], SHUT_WR) == 0);
	run_session(session);
	close(fds[0]);
	close(fds[1]);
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
	send_on_pipe(data, size);
	send_in_ring(data, size);
	return 0;
}
