// SPDX-License-Identifier: MIT
/* The handshake, by OpenSSL, which then hands its secrets over to records.c. */
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <weir-wire.h>

#if defined(__aarch64__) || defined(__arm__)
#include <asm/hwcap.h>
#elif defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "lib/base/error.h"
#include "lib/io/openssl.h"
#include "lib/io/tls.h"

#define AES "TLS_AES_128_GCM_SHA256"
#define CHACHA20 "TLS_CHACHA20_POLY1305_SHA256"

struct tls_handshake {
	SSL *ssl;
	BIO *input, *output; /* ssl owns them */
	struct io_key key;
	bool server;
	struct tls_records *records;
	bool has_in_secret, has_out_secret;
};

int tls_probe(void)
{
	return openssl_load("tcp://");
}

/* The cipher here only ties the key to SHA-256, which both of ours use. */
static SSL_SESSION *session_for_key(SSL *connection)
{
	static const unsigned char aes_128_gcm_sha256[] = { 0x13, 0x01 };
	const SSL_CIPHER *cipher = ssl.SSL_CIPHER_find(connection, aes_128_gcm_sha256);
	const struct tls_handshake *tls = ssl.SSL_get_ex_data(connection, 0);
	SSL_SESSION *session = ssl.SSL_SESSION_new();

	if (session && cipher &&
	    ssl.SSL_SESSION_set1_master_key(session, tls->key.bytes, sizeof(tls->key.bytes)) &&
	    ssl.SSL_SESSION_set_cipher(session, cipher) &&
	    ssl.SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
		return session;
	ssl.SSL_SESSION_free(session);
	return NULL;
}

static int offer_key(SSL *connection, const EVP_MD *digest UNUSED, const unsigned char **identity,
		     size_t *size, SSL_SESSION **session)
{
	*identity = (const unsigned char *)WEIR_WIRE_KEY_IDENTITY;
	*size = strlen(WEIR_WIRE_KEY_IDENTITY);
	*session = session_for_key(connection);
	return *session != NULL;
}

static int find_key(SSL *connection, const unsigned char *identity, size_t size,
		    SSL_SESSION **session)
{
	*session = NULL;
	if (size == strlen(WEIR_WIRE_KEY_IDENTITY) &&
	    !memcmp(identity, WEIR_WIRE_KEY_IDENTITY, size))
		*session = session_for_key(connection);
	return 1;
}

/* A server that shows a certificate has ignored the key. */
static int reject_certificate(int verified UNUSED, X509_STORE_CTX *store UNUSED)
{
	return 0;
}

static bool cpu_has_aes(void)
{
#if defined(__x86_64__) || defined(__i386__)
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_AES;
#elif defined(__aarch64__)
	return getauxval(AT_HWCAP) & HWCAP_AES;
#elif defined(__arm__)
	return getauxval(AT_HWCAP2) & HWCAP2_AES;
#else
	return false; /* ChaCha20 is never slow */
#endif
}

/*
 * Without AES instructions ChaCha20 is several times faster, and the slower end
 * sets the pace.  So a client lists first what suits it, and a server follows
 * that order unless it lacks the instructions itself.
 */
static bool order_ciphers(SSL *connection)
{
	if (cpu_has_aes()) {
		ssl.SSL_clear_options(connection, SSL_OP_CIPHER_SERVER_PREFERENCE);
		return ssl.SSL_set_ciphersuites(connection, AES ":" CHACHA20);
	}
	ssl.SSL_set_options(connection, SSL_OP_CIPHER_SERVER_PREFERENCE);
	return ssl.SSL_set_ciphersuites(connection, CHACHA20 ":" AES);
}

/* @line is a label, the client's nonce and a secret, with a space between each two. */
static void take_secret(const SSL *connection, const char *line)
{
	struct tls_handshake *tls = ssl.SSL_get_ex_data(connection, 0);
	const bool ours = (line[0] == 'S') == tls->server;
	struct tls_direction *way = ours ? &tls->records->out : &tls->records->in;
	size_t size;

	if (strstr(line, "CLIENT_TRAFFIC_SECRET_0 ") != line &&
	    strstr(line, "SERVER_TRAFFIC_SECRET_0 ") != line)
		return;
	*(ours ? &tls->has_out_secret : &tls->has_in_secret) =
		ssl.OPENSSL_hexstr2buf_ex(way->secret, sizeof(way->secret), &size,
					  strrchr(line, ' ') + 1, '\0') &&
		size == sizeof(way->secret);
}

static bool configure(struct tls_handshake *tls)
{
	SSL_CTX *context = ssl.SSL_CTX_new(ssl.TLS_method());

	if (context &&
	    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL)) {
		ssl.SSL_CTX_set_keylog_callback(context, take_secret);
		tls->ssl = ssl.SSL_new(context);
	}
	ssl.SSL_CTX_free(context);
	if (!tls->ssl)
		return false;
	tls->input = ssl.BIO_new(ssl.BIO_s_mem());
	tls->output = ssl.BIO_new(ssl.BIO_s_mem());
	ssl.SSL_set_bio(tls->ssl, tls->input, tls->output);
	if (!tls->input || !tls->output)
		return false;
	/* What follows the handshake must stay in the input. */
	ssl.SSL_set_read_ahead(tls->ssl, 0);

	/* Whatever the system's configuration says: a fresh key exchange, and nothing early. */
	ssl.SSL_clear_options(tls->ssl, SSL_OP_ALLOW_NO_DHE_KEX);
	if (tls->server) {
		ssl.SSL_set_psk_find_session_callback(tls->ssl, find_key);
		ssl.SSL_set_accept_state(tls->ssl);
	} else {
		ssl.SSL_set_psk_use_session_callback(tls->ssl, offer_key);
		ssl.SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, reject_certificate);
		ssl.SSL_set_connect_state(tls->ssl);
	}
	return ssl.SSL_set_ex_data(tls->ssl, 0, tls) && ssl.SSL_set_max_early_data(tls->ssl, 0) &&
	       ssl.SSL_set_num_tickets(tls->ssl, 0) && order_ciphers(tls->ssl);
}

int tls_handshake_create(const struct io_key *key, bool server, struct tls_records *records,
			 struct tls_handshake **out)
{
	struct tls_handshake *tls;
	int r;

	tls = calloc(1, sizeof(*tls));
	if (!tls)
		return fail_memory();
	tls->key = *key;
	tls->server = server;
	tls->records = records;
	ssl.ERR_clear_error();
	if (!configure(tls)) {
		r = fail(-EIO, "cannot set up TLS: %s", openssl_reason());
		tls_handshake_destroy(tls);
		return r;
	}
	*out = tls;
	return 0;
}

void tls_handshake_destroy(struct tls_handshake *tls)
{
	ssl.SSL_free(tls->ssl);
	io_key_wipe(&tls->key);
	free(tls);
}

static int refuse_keyless_peer(const struct tls_handshake *tls)
{
	return fail(-EACCES, "the %s does not have the key", tls->server ? "client" : "server");
}

static int explain_handshake(const struct tls_handshake *tls)
{
	const int code = ERR_GET_REASON(ssl.ERR_peek_error());
	const char *reason = openssl_reason();

	switch (code) {
	case SSL_R_BINDER_DOES_NOT_VERIFY:
		return fail(-EACCES, "the client has the wrong key");
	/* Which alert answers a wrong key depends on the release of OpenSSL. */
	case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
	case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
		return fail(-EACCES, "wrong key: the daemon has another");
	case SSL_R_CERTIFICATE_VERIFY_FAILED:
	case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
	case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
	case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
		return refuse_keyless_peer(tls);
	default:
		return fail(-EPROTO, "the peer does not speak TLS 1.3 with weir's key: %s", reason);
	}
}

static void take_bytes(BIO *from, struct tls_direction *way)
{
	const int n = ssl.BIO_read(from, way->bytes + way->end,
				   (int)(sizeof(way->bytes) - way->end));

	way->end += n > 0 ? n : 0;
}

static int finish(struct tls_handshake *tls)
{
	struct tls_records *records = tls->records;

	if (ssl.SSL_version(tls->ssl) != TLS1_3_VERSION || !ssl.SSL_session_reused(tls->ssl))
		return refuse_keyless_peer(tls);
	records->suite = ssl.SSL_CIPHER_get_protocol_id(ssl.SSL_get_current_cipher(tls->ssl));
	if (!tls->has_in_secret || !tls->has_out_secret ||
	    (records->suite != TLS_AES && records->suite != TLS_CHACHA20))
		return fail(-EIO, "cannot set up TLS: OpenSSL did not give the session's secrets");
	take_bytes(tls->input, &records->in);
	return records_start(records);
}

int tls_handshake_advance(struct tls_handshake *tls)
{
	struct tls_direction *in = &tls->records->in;
	int r;

	ssl.ERR_clear_error();
	if (in->end && ssl.BIO_write(tls->input, in->bytes, (int)in->end) != (int)in->end)
		return fail_memory();
	in->end = 0;
	r = ssl.SSL_do_handshake(tls->ssl);
	if (r > 0)
		r = finish(tls);
	else if (ssl.SSL_get_error(tls->ssl, r) == SSL_ERROR_WANT_READ)
		r = -EAGAIN;
	else
		r = explain_handshake(tls);
	take_bytes(tls->output, &tls->records->out);
	return r;
}
