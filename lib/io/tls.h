/* SPDX-License-Identifier: MIT */
/* TLS 1.3 with a pre-shared key, between two buffers.  The caller moves the ciphertext. */
#ifndef WEIR_IO_TLS_H
#define WEIR_IO_TLS_H

#include <sys/types.h>

#include "lib/base/util.h"
#include "lib/io/key.h"

#define TLS_RECORD_SIZE 16384

struct io_tls;

/* Opens OpenSSL, the first time.  Says why if that cannot be done. */
int tls_load(void);
int tls_create(const struct io_key *key, bool server, struct io_tls **out);
void tls_destroy(struct io_tls *tls);

/* 0 once the peer has proved that it holds the key; -EAGAIN until more has arrived. */
int tls_handshake(struct io_tls *tls);
/* The bytes decrypted, 0 if more must arrive first, or an error. */
ssize_t tls_decrypt(struct io_tls *tls, void *dst, size_t size);
/* Takes a record's worth at most: @size, 0 if there is no room, or an error. */
ssize_t tls_encrypt(struct io_tls *tls, const void *src, size_t size);
/* Whether something has arrived that tls_decrypt() has not looked at or handed out. */
bool tls_has_input(struct io_tls *tls);

/* Where arriving ciphertext goes, and how much of that place was then used. */
size_t tls_input_space(struct io_tls *tls, char **space);
void tls_input_added(struct io_tls *tls, size_t size);
/* The next ciphertext to send, and how much of it was then sent. */
size_t tls_output(struct io_tls *tls, char **bytes);
void tls_output_sent(struct io_tls *tls, size_t size);

#endif
