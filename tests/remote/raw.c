// SPDX-License-Identifier: MIT
/* Speaks the wire protocol by hand, as a client or as a daemon. */
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/remote/remote.h"

static int new_socket(const char *path, struct sockaddr_un *address)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_sys(fd);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", path);
	return fd;
}

int raw_listen(const char *path)
{
	struct sockaddr_un address;
	const int fd = new_socket(path, &address);

	assert_sys(chdir(test_dir()));
	assert_sys(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	assert_sys(listen(fd, 1));
	return fd;
}

int raw_connect(void)
{
	struct sockaddr_un address;
	const int fd = new_socket("socket", &address);

	assert_sys(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

void raw_write(int fd, const void *bytes, size_t size)
{
	if (size)
		ck_assert_int_eq(send(fd, bytes, size, MSG_NOSIGNAL), size);
}

bool raw_read(int fd, void *bytes, size_t size)
{
	return !size || recv(fd, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

void raw_send(int fd, uint32_t type, uint32_t id, const void *body, size_t size)
{
	const struct weir_wire_header header = { .size = (uint32_t)size, .id = id, .type = type };

	raw_write(fd, &header, sizeof(header));
	raw_write(fd, body, size);
}

void raw_receive(int fd, struct frame *frame)
{
	ck_assert(raw_read(fd, &frame->header, sizeof(frame->header)));
	ck_assert_uint_le(frame->header.size, sizeof(frame->body));
	ck_assert(raw_read(fd, frame->body, frame->header.size));
}

void raw_expect(int fd, uint32_t type, uint32_t error, const char *words)
{
	struct frame frame;
	const char *message;

	raw_receive(fd, &frame);
	message = frame.body + sizeof(frame.reply) + frame.reply.result_size;
	ck_assert_msg(frame.header.type == type && frame.reply.error == error,
		      "type %u, error %u: %s", frame.header.type, frame.reply.error, message);
	assert_contains(message, words);
}

int raw_open(const char *name)
{
	return raw_open_with(name, 0);
}

int raw_open_with(const char *name, uint64_t extensions)
{
	struct weir_wire_greeting greeting = { "weirwire", 1, 1, 0 };
	struct weir_wire_open open = { .extensions = extensions };
	const int fd = raw_connect();

	snprintf(open.device, sizeof(open.device), "%s", name);
	raw_write(fd, &greeting, sizeof(greeting));
	raw_send(fd, WEIR_WIRE_OPEN, 0, &open, sizeof(open));
	ck_assert(raw_read(fd, &greeting, sizeof(greeting)));
	raw_expect(fd, WEIR_WIRE_OPEN, WEIR_WIRE_OK, "");
	return fd;
}

void raw_create_buffer(int fd, uint32_t id, uint64_t size)
{
	const struct weir_wire_buffer buffer = { .size = size };

	raw_send(fd, WEIR_WIRE_BUFFER, id, &buffer, sizeof(buffer));
	raw_expect(fd, WEIR_WIRE_BUFFER, WEIR_WIRE_OK, "");
}

void raw_create_stream(int fd, uint32_t id)
{
	const struct weir_wire_stream request = { 0 };

	raw_send(fd, WEIR_WIRE_STREAM, id, &request, sizeof(request));
	raw_expect(fd, WEIR_WIRE_STREAM, WEIR_WIRE_OK, "");
}
