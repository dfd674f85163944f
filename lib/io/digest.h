/* SPDX-License-Identifier: MIT */
/* SHA-256, by which the daemon's cache knows its entries. */
#ifndef WEIR_IO_DIGEST_H
#define WEIR_IO_DIGEST_H

#include <stddef.h>
#include <weir-wire.h>

/* Whether this build, and this machine, can compute digests. */
int io_digest_probe(void);
int io_digest(const void *bytes, size_t size, struct weir_wire_digest *out);

#endif
