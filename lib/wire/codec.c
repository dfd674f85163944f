// SPDX-License-Identifier: MIT
/* What both ends of the wire use: growing buffers, greetings, headers and error codes. */
#include <stdlib.h>
#include <string.h>

#include "lib/wire/shared.h"

static const int errnos[] = {
	[WEIR_WIRE_OK] = 0,
	[WEIR_WIRE_EIO] = EIO,
	[WEIR_WIRE_EINVAL] = EINVAL,
	[WEIR_WIRE_ERANGE] = ERANGE,
	[WEIR_WIRE_E2BIG] = E2BIG,
	[WEIR_WIRE_ENOMEM] = ENOMEM,
	[WEIR_WIRE_EOPNOTSUPP] = EOPNOTSUPP,
	[WEIR_WIRE_ENOENT] = ENOENT,
	[WEIR_WIRE_EAGAIN] = EAGAIN,
	[WEIR_WIRE_ECANCELED] = ECANCELED,
	[WEIR_WIRE_ENODEV] = ENODEV,
	[WEIR_WIRE_EACCES] = EACCES,
	[WEIR_WIRE_EPROTO] = EPROTO,
	[WEIR_WIRE_EUSERS] = EUSERS,
};

uint32_t wire_encode_status(int status)
{
	for (uint32_t i = 0; i < ARRAY_SIZE(errnos); i++) {
		if (errnos[i] == -status)
			return i;
	}
	return WEIR_WIRE_EIO;
}

int wire_decode_status(uint32_t error)
{
	return error < ARRAY_SIZE(errnos) ? -errnos[error] : -EIO;
}

void *wire_grow(struct wire_bytes *bytes, size_t size)
{
	if (unlikely(size > bytes->capacity - bytes->size || !bytes->data)) {
		size_t capacity = max_u64(max_u64(2 * bytes->capacity, bytes->size + size), 512);
		char *data = realloc(bytes->data, capacity);

		if (!data) {
			(void)fail_memory();
			return NULL;
		}
		bytes->data = data;
		bytes->capacity = capacity;
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void wire_bytes_free(struct wire_bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct wire_bytes){ 0 };
}

struct weir_wire_greeting wire_greeting(void)
{
	struct weir_wire_greeting greeting = {
		.oldest = WEIR_WIRE_VERSION,
		.newest = WEIR_WIRE_VERSION,
	};

	memcpy(greeting.magic, WEIR_WIRE_MAGIC, sizeof(greeting.magic));
	return greeting;
}

int wire_check_greeting(const struct weir_wire_greeting *greeting, const char *peer)
{
	char shown[sizeof(*greeting) + 1] = "";

	if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return fail(-EOPNOTSUPP, "remote devices need a little-endian machine");
	if (memcmp(greeting->magic, WEIR_WIRE_MAGIC, sizeof(greeting->magic)) != 0 ||
	    greeting->zero) {
		memcpy(shown, greeting, sizeof(*greeting));
		for (size_t i = 0; i < sizeof(*greeting); i++) {
			if (shown[i] < ' ' || shown[i] > '~')
				shown[i] = '.';
		}
		return fail(-EPROTO, "%s does not speak weir's protocol: it began '%s'", peer,
			    shown);
	}
	if (greeting->oldest > WEIR_WIRE_VERSION || greeting->newest < WEIR_WIRE_VERSION)
		return fail(-EPROTONOSUPPORT,
			    "%s speaks protocol versions %u to %u, and this end version %u", peer,
			    greeting->oldest, greeting->newest, WEIR_WIRE_VERSION);
	return 0;
}

int wire_check_header(const struct weir_wire_header *header, size_t least, size_t most)
{
	if (header->zero)
		return malformed("reserved bits are set");
	if (header->size < least || header->size > most)
		return malformed("type %u with a body of %u bytes", header->type, header->size);
	return 0;
}
