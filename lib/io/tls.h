/* SPDX-License-Identifier: MIT */
/* TLS 1.3's handshake, with a pre-shared key.  The caller moves the ciphertext. */
#ifndef WEIR_IO_TLS_H
#define WEIR_IO_TLS_H

#include "lib/io/key.h"
#include "lib/io/records.h"

struct tls_handshake;

/* Whether this machine can do TLS.  Says why if not.  The rest needs it to have passed. */
int tls_probe(void);
/* It will use the buffers of @records, which is all zero, and start them in the end. */
int tls_handshake_create(const struct io_key *key, bool server, struct tls_records *records,
			 struct tls_handshake **out);
void tls_handshake_destroy(struct tls_handshake *tls);
/* 0 once the peer has proved that it holds the key; -EAGAIN until more has arrived. */
int tls_handshake_advance(struct tls_handshake *tls);

#endif
