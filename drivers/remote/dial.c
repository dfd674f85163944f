// SPDX-License-Identifier: MIT
/* From a device's name to a session with the daemon. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/remote/connection.h"
#include "lib/base/log.h"
#include "lib/io/digest.h"
#include "lib/io/memory.h"

#define DEFAULT_CONNECT_TIMEOUT (10 * SEC)

/* The first that a client sends, in one piece: the daemon's answer takes one round trip. */
struct opening {
	struct weir_wire_greeting greeting;
	struct weir_wire_header header;
	struct weir_wire_open open;
};

static int load_key(const struct weir_device_opts *opts, struct io_key *key)
{
	const char *path = opts->key_file ?: secure_getenv("WEIR_KEY");
	const int r = io_link_probe_tls();

	if (r < 0)
		return r;
	if (!path || !*path)
		return fail(-EACCES, "tcp:// needs the daemon's key: set WEIR_KEY to its file");
	return io_key_load(path, key);
}

static int reach(struct connection *connection, const struct io_address *address,
		 const struct weir_device_opts *opts, int64_t deadline)
{
	const bool secure = address->scheme == IO_TCP;
	struct io_key key;
	int r = secure ? load_key(opts, &key) : 0;

	if (r == 0)
		r = address->scheme == IO_SSH ? ssh_start(&connection->ssh, address) :
						io_connect(address, deadline);
	if (r >= 0) {
		io_link_init(&connection->link, r, r);
		connection->link.descriptors.enabled = address->scheme == IO_UNIX;
		r = secure ? io_link_secure(&connection->link, &key, false, deadline) : 0;
	}
	io_key_wipe(&key);
	return r;
}

static int greet(struct io_link *link, const struct opening *opening, int64_t deadline)
{
	struct weir_wire_greeting greeting;
	/* If the peer has left already, it may still have said why. */
	const int sent = io_link_send_all(link, opening, sizeof(*opening), deadline);

	const int r = io_link_receive_all(link, &greeting, sizeof(greeting), deadline);

	if (r < 0)
		return r;
	return wire_check_greeting(&greeting, "the daemon") ?: sent;
}

static int receive_welcome(struct connection *connection, struct wire_reply *reply,
			   int64_t deadline)
{
	struct weir_wire_header header;
	void *body;
	int r;

	r = io_link_receive_all(&connection->link, &header, sizeof(header), deadline);
	if (r == 0)
		r = wire_check_reply(&header);
	if (r < 0)
		return r;
	body = wire_grow(&connection->body, header.size);
	if (!body)
		return -ENOMEM;
	connection->body.size = 0;
	r = io_link_receive_all(&connection->link, body, header.size, deadline);
	if (r == 0)
		r = wire_decode_reply(body, header.size, reply);
	if (r < 0)
		return r;
	if (reply->status < 0)
		return fail(reply->status, "%s", reply->message);
	if (header.type != WEIR_WIRE_OPEN || !reply->result_size)
		return malformed("the daemon did not describe its device");
	return 0;
}

static_assert(WEIR_WIRE_MAX_MATRICES == MAX_MATRIX_SHAPES, "the shapes fit either way");

/* Where the memory cannot be had, the daemon goes on with the socket. */
static int share_memory(struct connection *connection, int64_t deadline)
{
	const struct weir_wire_header header = { .type = WEIR_WIRE_SHARE };
	struct io_link *link = &connection->link;
	const int fd = io_link_take_descriptor(link);
	void *memory = NULL;
	int r = fd < 0 ? fd : io_memory_map(fd, sizeof(*link->shared), &memory);

	if (fd >= 0)
		close(fd);
	if (r < 0) {
		log_warn("%s shares no memory, so data goes through its socket: %s",
			 connection->device->info.name, error_text());
		connection->device->info.features &= ~(uint64_t)WEIR_FEATURE_SYNC_FILE_EXPORT;
		return 0;
	}
	link->shared = memory;
	r = io_link_send_all(link, &header, sizeof(header), deadline);
	io_link_use_rings(link, false);
	connection->exposed = BUFFER_EXPOSED;
	return r == -ETIMEDOUT ? -ECONNRESET : r;
}

static int use_extensions(struct connection *connection, int64_t deadline)
{
	struct weir_device *device = connection->device;
	const uint64_t extensions = connection->extensions;
	struct saved_error before;

	error_save(&before);
	connection->exposed = BUFFER_SHARED;
	device->creates_many = extensions & WEIR_WIRE_EXT_MANY;
	device->keeps_loads = extensions & WEIR_WIRE_EXT_CACHE;
	if (device->keeps_loads && io_digest_probe() < 0) {
		log_warn("%s is sent all weights and modules anew: %s", device->info.name,
			 error_text());
		device->keeps_loads = false;
	}
	return error_restore(&before, extensions & WEIR_WIRE_EXT_SHARED ?
					      share_memory(connection, deadline) :
					      0);
}

static int describe(struct connection *connection, const char *address,
		    const struct wire_reply *reply)
{
	const struct weir_wire_device *wire = reply->result;
	struct weir_device *device = connection->device;
	struct weir_device_info *info = &device->info;
	const int r = wire_decode_device(wire, reply->result_size, info, device->matrix_shapes);

	if (r < 0)
		return r;
	if (snprintf(info->name, sizeof(info->name), "%s#%s", address, wire->name) >=
	    (int)sizeof(info->name))
		return fail(-EINVAL, "the name is too long");
	info->features = WEIR_FEATURE_REMOTE | wire_features(info->features, wire->extensions,
							     connection->link.descriptors.enabled);
	connection->extensions = wire->extensions;
	connection->window = wire->window;
	connection->max_id = wire->max_id;

	if (wire->software[0])
		device_fall_back(device, WEIR_FALLBACK_SOFTWARE, wire->software);
	if (wire->host_clock[0])
		device_fall_back(device, WEIR_FALLBACK_HOST_CLOCK, wire->host_clock);
	if (wire->staged[0])
		device_fall_back(device, WEIR_FALLBACK_STAGED, wire->staged);
	if (wire->extensions & WEIR_WIRE_EXT_WEAK_BOUNDS)
		device_fall_back(
			device, WEIR_FALLBACK_WEAK_BOUNDS,
			"the daemon's driver lacks robustBufferAccess2 (VK_EXT_robustness2)");
	return 0;
}

static int explain(struct connection *connection, int status, int64_t timeout_ns)
{
	if (status == -ETIMEDOUT)
		return fail(-ECONNRESET, "the daemon did not answer within %.3g s",
			    (double)timeout_ns / SEC);
	if (status == -ECONNRESET || status == -EPROTO)
		status = receive_diagnose(connection, status);
	if (status != -ECONNRESET)
		return status;
	if (connection->ssh.child.pid && *ssh_last_words(&connection->ssh))
		return fail(status, "ssh could not start weir-daemon: %s",
			    connection->ssh.last_line);
	return fail(status, "no handshake: %s", error_text());
}

int connection_dial(struct connection *connection, const char *name,
		    const struct weir_device_opts *opts)
{
	const int64_t timeout_ns = opts->connect_timeout_ns ?: DEFAULT_CONNECT_TIMEOUT;
	const int64_t deadline = deadline_after(timeout_ns);
	const char *hash = strrchr(name, '#');
	struct opening opening = {
		.greeting = wire_greeting(),
		.header = { .size = sizeof(opening.open), .type = WEIR_WIRE_OPEN },
		.open.extensions = WIRE_EXTENSIONS,
	};
	char text[sizeof(connection->device->info.name)] = "";
	struct wire_reply reply = { 0 };
	struct io_address address;
	int r;

	/* A daemon always checks bounds, but only a caller who wants that is told how well. */
	if (!(opts->flags & WEIR_DEVICE_ROBUST))
		opening.open.extensions &= ~(uint64_t)WEIR_WIRE_EXT_WEAK_BOUNDS;
	if (strlen(name) >= sizeof(text))
		return fail(-EINVAL, "the name is too long");
	snprintf(text, sizeof(text), "%.*s", (int)(hash ? (size_t)(hash - name) : strlen(name)),
		 name);
	if (hash)
		snprintf(opening.open.device, sizeof(opening.open.device), "%s", hash + 1);
	r = io_address_parse(text, &address);
	if (r < 0)
		return r;
	if (address.scheme != IO_UNIX)
		opening.open.extensions &= ~WIRE_LOCAL_EXTENSIONS;
	r = reach(connection, &address, opts, deadline);
	if (r == 0)
		r = greet(&connection->link, &opening, deadline);
	if (r == 0)
		r = receive_welcome(connection, &reply, deadline);
	if (r != 0)
		return explain(connection, r, timeout_ns);
	return describe(connection, text, &reply) ?: use_extensions(connection, deadline);
}
