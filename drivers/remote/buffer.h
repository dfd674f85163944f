/* SPDX-License-Identifier: MIT */
/* Buffers of the daemon's, and their memory where it is shared.  As in struct driver. */
#ifndef WEIR_REMOTE_BUFFER_H
#define WEIR_REMOTE_BUFFER_H

#include "drivers/remote/request.h"

int remote_buffer_create(struct weir_buffer *buffer);
void remote_buffer_destroy(struct weir_buffer *buffer);
/* The first half of creating one that has no flags. */
void remote_buffer_post(struct weir_buffer *buffer, struct request *request);

#endif
