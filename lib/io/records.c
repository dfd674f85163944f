// SPDX-License-Identifier: MIT
/* Frames and protects TLS 1.3's records with OpenSSL's ciphers, and follows updates of keys. */
#include <string.h>

#include "lib/base/error.h"
#include "lib/io/openssl.h"
#include "lib/io/records.h"

#define HEADER_SIZE 5
#define TAG_SIZE 16
#define MAX_CONTENT (16 * KiB)
#define MAX_BODY (MAX_CONTENT + 1 + TAG_SIZE)
/* Below what AES-GCM may safely protect with one key. */
#define RECORDS_PER_KEY (1u << 24)

enum content_type {
	CONTENT_ALERT = 21,
	CONTENT_HANDSHAKE = 22,
	CONTENT_DATA = 23,
};

/* Its last byte is 1 if the sender wants the same done in return. */
static const uint8_t key_update[] = { 24, 0, 0, 1, 0 };

static int lost(const char *why)
{
	ssl.ERR_clear_error();
	return fail(-ECONNRESET, "TLS failed: %s", why);
}

/* HKDF-Expand-Label with no context, for no more than one block of output. */
static bool derive(const uint8_t secret[32], const char *label, uint8_t *out, uint8_t size)
{
	const uint8_t length = strlen(label);
	uint8_t info[32] = { 0, size, length }, block[32];
	bool done;

	/* Its NUL is the size of the context, and the number of the block follows. */
	memcpy(info + 3, label, length + 1);
	info[length + 4] = 1;
	done = ssl.HMAC(ssl.EVP_sha256(), secret, 32, info, length + 5, block, NULL);
	memcpy(out, block, size);
	explicit_bzero(block, sizeof(block));
	return done;
}

static int use_secret(struct tls_records *records, struct tls_direction *way)
{
	const bool aes = records->suite == TLS_AES;
	uint8_t key[32];
	const bool done = way->cipher && derive(way->secret, "tls13 key", key, aes ? 16 : 32) &&
			  derive(way->secret, "tls13 iv", way->iv, sizeof(way->iv)) &&
			  ssl.EVP_CipherInit_ex(way->cipher,
						aes ? ssl.EVP_aes_128_gcm() :
						      ssl.EVP_chacha20_poly1305(),
						NULL, key, NULL, way == &records->out);

	explicit_bzero(key, sizeof(key));
	way->sequence = 0;
	return done ? 0 : lost("cannot set up the cipher");
}

static int use_next_secret(struct tls_records *records, struct tls_direction *way)
{
	if (!derive(way->secret, "tls13 traffic upd", way->secret, sizeof(way->secret)))
		return lost("cannot update the key");
	return use_secret(records, way);
}

int records_start(struct tls_records *records)
{
	records->in.cipher = ssl.EVP_CIPHER_CTX_new();
	records->out.cipher = ssl.EVP_CIPHER_CTX_new();
	return use_secret(records, &records->in) ?: use_secret(records, &records->out);
}

void records_stop(struct tls_records *records)
{
	ssl.EVP_CIPHER_CTX_free(records->in.cipher);
	ssl.EVP_CIPHER_CTX_free(records->out.cipher);
	explicit_bzero(&records->in, offsetof(struct tls_direction, bytes));
	explicit_bzero(&records->out, offsetof(struct tls_direction, bytes));
}

static bool pass(const struct tls_direction *way, void *dst, const void *src, size_t size)
{
	int n;

	return !size || ssl.EVP_CipherUpdate(way->cipher, dst, &n, src, (int)size);
}

/* Each record has its own nonce, and its tag covers its header too. */
static bool begin_record(struct tls_direction *way, const uint8_t *header)
{
	uint8_t nonce[sizeof(way->iv)];

	memcpy(nonce, way->iv, sizeof(nonce));
	for (size_t i = 0; i < sizeof(way->sequence); i++)
		nonce[sizeof(nonce) - 1 - i] ^= (uint8_t)(way->sequence >> 8 * i);
	way->sequence++;
	return ssl.EVP_CipherInit_ex(way->cipher, NULL, NULL, NULL, nonce, -1) &&
	       pass(way, NULL, header, HEADER_SIZE);
}

static bool end_record(const struct tls_direction *way)
{
	uint8_t none[1];
	int n;

	return ssl.EVP_CipherFinal_ex(way->cipher, none, &n) > 0;
}

/* Sending */

/* A place in an array of pieces. */
struct cursor {
	const struct iovec *iov;
	size_t skip;
};

static int seal(struct tls_direction *out, uint8_t type, struct cursor *from, size_t size)
{
	const size_t length = size + 1 + TAG_SIZE;
	const uint8_t header[HEADER_SIZE] = { CONTENT_DATA, 3, 3, length >> 8, length & 0xff };
	uint8_t *at = mempcpy(out->bytes + out->end, header, sizeof(header));
	bool done = begin_record(out, header);

	while (done && size) {
		const size_t part = min_u64(from->iov->iov_len - from->skip, size);

		done = pass(out, at, (const char *)from->iov->iov_base + from->skip, part);
		at += part;
		size -= part;
		from->skip += part;
		if (from->skip == from->iov->iov_len)
			*from = (struct cursor){ from->iov + 1, 0 };
	}
	if (!done || !pass(out, at, &type, 1) || !end_record(out) ||
	    ssl.EVP_CIPHER_CTX_ctrl(out->cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, at + 1) <= 0)
		return lost("cannot encrypt");
	out->end += HEADER_SIZE + length;
	return 0;
}

static int update_key_if_due(struct tls_records *records)
{
	const struct iovec message = { (void *)key_update, sizeof(key_update) };

	if (!records->update_asked && records->out.sequence < RECORDS_PER_KEY)
		return 0;
	records->update_asked = false;
	return seal(&records->out, CONTENT_HANDSHAKE, &(struct cursor){ &message, 0 }, sizeof(key_update)) ?:
		       use_next_secret(records, &records->out);
}

ssize_t records_seal(struct tls_records *records, const struct iovec *iov, size_t count)
{
	const size_t overhead = HEADER_SIZE + 1 + TAG_SIZE;
	struct tls_direction *out = &records->out;
	struct cursor from = { iov, 0 };
	size_t total = 0, taken = 0;

	for (size_t i = 0; i < count; i++)
		total += iov[i].iov_len;
	if (out->start == out->end)
		out->start = out->end = 0;
	while (taken < total) {
		const size_t size = min_u64(total - taken, MAX_CONTENT);
		int r;

		if (out->end + size + sizeof(key_update) + 2 * overhead > sizeof(out->bytes))
			break;
		r = update_key_if_due(records) ?: seal(out, CONTENT_DATA, &from, size);
		if (r < 0)
			return r;
		taken += size;
	}
	return (ssize_t)taken;
}

/* Receiving */

/* Of the next record: its body's size once all of it is there, else 0; -1 if it is no record. */
static ssize_t next_body_size(const struct tls_direction *in)
{
	const uint8_t *header = in->bytes + in->start;
	size_t size;

	if (in->end - in->start < HEADER_SIZE)
		return 0;
	size = (size_t)header[3] << 8 | header[4];
	if (header[0] != CONTENT_DATA || size <= TAG_SIZE || size > MAX_BODY)
		return -1;
	return in->end - in->start < HEADER_SIZE + size ? 0 : (ssize_t)size;
}

/* Decrypts the next record into @content, and shortens that by any padding.  Returns its type. */
static int open_record(struct tls_direction *in, struct iovec *content)
{
	uint8_t *header = in->bytes + in->start, *last = header + HEADER_SIZE + content->iov_len;
	uint8_t type, *bytes = content->iov_base;

	if (!begin_record(in, header) || !pass(in, bytes, header + HEADER_SIZE, content->iov_len) ||
	    !pass(in, &type, last, 1) ||
	    ssl.EVP_CIPHER_CTX_ctrl(in->cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, last + 1) <= 0 ||
	    !end_record(in)) {
		/* Nothing that is forged may stay in the reader's memory, nor be tried again. */
		memset(bytes, 0, content->iov_len);
		header[0] = 0;
		return lost("a record is damaged");
	}
	in->start += HEADER_SIZE + content->iov_len + 1 + TAG_SIZE;
	while (!type && content->iov_len)
		type = bytes[--content->iov_len];
	return type;
}

/* Anything but data.  weir's handshake leaves only one message for later. */
static int take_control(struct tls_records *records, int type, struct iovec content)
{
	const size_t last = sizeof(key_update) - 1;
	const uint8_t *bytes = content.iov_base;

	if (type == CONTENT_ALERT)
		return lost("the peer closed it");
	if (type != CONTENT_HANDSHAKE || content.iov_len != sizeof(key_update) ||
	    memcmp(bytes, key_update, last) != 0 || bytes[last] > 1)
		return lost("an unexpected message");
	if (bytes[last])
		records->update_asked = true;
	return use_next_secret(records, &records->in);
}

ssize_t records_open(struct tls_records *records, void *dst, size_t size)
{
	struct tls_direction *in = &records->in;
	struct iovec *plain = &records->plain;

	while (!plain->iov_len) {
		const ssize_t body_size = next_body_size(in);
		struct iovec content;
		int r;

		if (body_size <= 0)
			return body_size ? lost("a record is malformed") : 0;
		content = (struct iovec){ dst, body_size - TAG_SIZE - 1 };
		if (content.iov_len > size)
			content.iov_base = in->bytes + in->start + HEADER_SIZE;
		r = open_record(in, &content);
		if (r == CONTENT_DATA && content.iov_base == dst && content.iov_len)
			return (ssize_t)content.iov_len;
		if (r == CONTENT_DATA)
			*plain = content;
		else if (r >= 0)
			r = take_control(records, r, content);
		if (r < 0)
			return r;
	}
	size = min_u64(size, plain->iov_len);
	memcpy(dst, plain->iov_base, size);
	*plain = (struct iovec){ (char *)plain->iov_base + size, plain->iov_len - size };
	return (ssize_t)size;
}

bool records_have_input(const struct tls_records *records)
{
	return records->plain.iov_len || next_body_size(&records->in);
}

size_t records_make_room(struct tls_records *records)
{
	struct tls_direction *in = &records->in;

	memmove(in->bytes, in->bytes + in->start, in->end - in->start);
	in->end -= in->start;
	in->start = 0;
	return sizeof(in->bytes) - in->end;
}
