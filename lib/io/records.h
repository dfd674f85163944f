/* SPDX-License-Identifier: MIT */
/*
 * TLS 1.3's records (RFC 8446, section 5), once the handshake has given their secrets.
 * SSL_write() and SSL_read() would each copy every byte twice.  Here the cipher's one pass
 * takes them from the sender's memory, and puts them in the receiver's.
 *
 * One thread may send while another receives.
 */
#ifndef WEIR_IO_RECORDS_H
#define WEIR_IO_RECORDS_H

#include <stdatomic.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "lib/base/util.h"

#define TLS_AES 0x1301
#define TLS_CHACHA20 0x1303

/* One way of the link. */
struct tls_direction {
	uint8_t secret[32], iv[12];
	uint64_t sequence;
	struct evp_cipher_ctx_st *cipher;

	/* Ciphertext that has arrived, or is yet to leave.  32 records share a system call. */
	size_t start, end;
	uint8_t bytes[513 * KiB];
};

struct tls_records {
	uint16_t suite;
	atomic_bool update_asked; /* the peer wants a new key for what is sent */
	struct iovec plain;	  /* the rest of a record that was too long for its reader */
	struct tls_direction in, out;
};

/* With the suite and both secrets set. */
int records_start(struct tls_records *records);
void records_stop(struct tls_records *records);

/* Encrypts as much as there is room for, and returns how much that was. */
ssize_t records_seal(struct tls_records *records, const struct iovec *iov, size_t count);
/* The bytes decrypted, 0 if more must arrive first, or an error. */
ssize_t records_open(struct tls_records *records, void *dst, size_t size);
/* Whether records_open() has something to work on. */
bool records_have_input(const struct tls_records *records);
/* Makes room at the end of the input, and returns how much there is. */
size_t records_make_room(struct tls_records *records);

#endif
