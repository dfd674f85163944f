/* SPDX-License-Identifier: MIT */
/* What the two halves of the codec share. */
#ifndef WEIR_WIRE_SHARED_H
#define WEIR_WIRE_SHARED_H

#include "lib/wire/codec.h"

#define is_terminated(array) (memchr(array, 0, sizeof(array)) != NULL)

/* The two structs are alike from their features on, and the public one only grows at its end. */
#define LIMITS_SIZE (sizeof(struct weir_wire_device) - offsetof(struct weir_wire_device, features))
#define member_at(pointer, member) ((char *)(pointer) + offsetof(typeof(*(pointer)), member))

static_assert(offsetof(struct weir_device_info, spirv_version) + sizeof(uint32_t) ==
		      offsetof(struct weir_device_info, features) + LIMITS_SIZE,
	      "the limits are laid out alike");

/* Between 0 or a negative errno, and the wire's code for it. */
uint32_t wire_encode_status(int status);
int wire_decode_status(uint32_t error);
/* Whether a frame's body has from @least to @most bytes, and its reserved bits are clear. */
int wire_check_header(const struct weir_wire_header *header, size_t least, size_t most);

#endif
