// SPDX-License-Identifier: MIT
/* TLS by OpenSSL, which is loaded on first use so that other programs do not need it. */
#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdio.h>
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
#include "lib/io/tls.h"

#define LIBRARY "libssl.so.3"
#define AES "TLS_AES_128_GCM_SHA256"
#define CHACHA20 "TLS_CHACHA20_POLY1305_SHA256"
#define BUFFER_SIZE (128 * KiB)
#define RECORD_OVERHEAD 256 /* its header and tag, and a key update ahead of it */

/* clang-format off */
#define FUNCTIONS(X) \
	X(BIO_ctrl_get_write_guarantee) X(BIO_ctrl_pending) X(BIO_free) X(BIO_new_bio_pair) \
	X(BIO_nread) X(BIO_nread0) X(BIO_nwrite) X(BIO_nwrite0) X(ERR_clear_error) \
	X(ERR_peek_error) X(ERR_reason_error_string) X(OPENSSL_init_ssl) X(SSL_CIPHER_find) \
	X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_new) X(SSL_SESSION_free) X(SSL_SESSION_new) \
	X(SSL_SESSION_set1_master_key) X(SSL_SESSION_set_cipher) \
	X(SSL_SESSION_set_protocol_version) X(SSL_clear_options) X(SSL_do_handshake) X(SSL_free) \
	X(SSL_get_error) X(SSL_get_ex_data) X(SSL_has_pending) X(SSL_new) X(SSL_read) \
	X(SSL_session_reused) X(SSL_set_accept_state) X(SSL_set_bio) X(SSL_set_ciphersuites) \
	X(SSL_set_connect_state) X(SSL_set_ex_data) X(SSL_set_max_early_data) \
	X(SSL_set_num_tickets) X(SSL_set_options) X(SSL_set_psk_find_session_callback) \
	X(SSL_set_psk_use_session_callback) X(SSL_set_verify) X(SSL_version) X(SSL_write) \
	X(TLS_method)
/* clang-format on */

#define DECLARE(name) typeof(name) *(name);
#define ENTRY(name) { #name, offsetof(typeof(ssl), name) },

static struct {
	FUNCTIONS(DECLARE)
} ssl;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char load_problem[256];

struct io_tls {
	SSL *ssl;
	BIO *inner, *network; /* the two ends of a pair; ssl owns the first */
	struct io_key key;
	bool server;
};

static const struct {
	const char *name;
	size_t offset;
} entries[] = { FUNCTIONS(ENTRY) };

static void load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		void *function = library ? dlsym(library, entries[i].name) : NULL;

		if (!function) {
			snprintf(load_problem, sizeof(load_problem), "%s", dlerror());
			return;
		}
		memcpy((char *)&ssl + entries[i].offset, &function, sizeof(function));
	}
	/* Its exit handler would free what the link's thread is still using. */
	if (!ssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL))
		snprintf(load_problem, sizeof(load_problem), "it failed to start");
}

int tls_load(void)
{
	pthread_once(&load_once, load);
	if (load_problem[0])
		return fail(-EOPNOTSUPP, "tcp:// needs OpenSSL 3 (Debian: libssl3): %s",
			    load_problem);
	return 0;
}

/* Clears the thread's errors, as the program's own use of OpenSSL expects. */
static const char *take_reason(void)
{
	const char *reason = ssl.ERR_reason_error_string(ssl.ERR_peek_error());

	ssl.ERR_clear_error();
	return reason ? reason : "the peer closed it";
}

/* The cipher here only ties the key to SHA-256, which both of ours use. */
static SSL_SESSION *session_for_key(SSL *connection)
{
	static const unsigned char aes_128_gcm_sha256[] = { 0x13, 0x01 };
	const SSL_CIPHER *cipher = ssl.SSL_CIPHER_find(connection, aes_128_gcm_sha256);
	const struct io_tls *tls = ssl.SSL_get_ex_data(connection, 0);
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

static bool configure(struct io_tls *tls)
{
	SSL_CTX *context = ssl.SSL_CTX_new(ssl.TLS_method());

	if (context &&
	    ssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL))
		tls->ssl = ssl.SSL_new(context);
	ssl.SSL_CTX_free(context);
	if (!tls->ssl ||
	    !ssl.BIO_new_bio_pair(&tls->inner, BUFFER_SIZE, &tls->network, BUFFER_SIZE))
		return false;
	ssl.SSL_set_bio(tls->ssl, tls->inner, tls->inner);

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

int tls_create(const struct io_key *key, bool server, struct io_tls **out)
{
	struct io_tls *tls;
	int r = tls_load();

	if (r < 0)
		return r;
	tls = calloc(1, sizeof(*tls));
	if (!tls)
		return fail_memory();
	tls->key = *key;
	tls->server = server;
	ssl.ERR_clear_error();
	if (!configure(tls)) {
		r = fail(-EIO, "cannot set up TLS: %s", take_reason());
		tls_destroy(tls);
		return r;
	}
	*out = tls;
	return 0;
}

void tls_destroy(struct io_tls *tls)
{
	ssl.SSL_free(tls->ssl);
	ssl.BIO_free(tls->network);
	io_key_wipe(&tls->key);
	free(tls);
}

static int refuse_keyless_peer(const struct io_tls *tls)
{
	return fail(-EACCES, "the %s does not have the key", tls->server ? "client" : "server");
}

static int explain_handshake(const struct io_tls *tls)
{
	const int code = ERR_GET_REASON(ssl.ERR_peek_error());
	const char *reason = take_reason();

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

int tls_handshake(struct io_tls *tls)
{
	int r;

	ssl.ERR_clear_error();
	r = ssl.SSL_do_handshake(tls->ssl);
	if (r <= 0 && ssl.SSL_get_error(tls->ssl, r) == SSL_ERROR_WANT_READ)
		return -EAGAIN;
	if (r <= 0)
		return explain_handshake(tls);
	io_key_wipe(&tls->key);
	if (ssl.SSL_version(tls->ssl) != TLS1_3_VERSION || !ssl.SSL_session_reused(tls->ssl))
		return refuse_keyless_peer(tls);
	return 0;
}

static int lost(void)
{
	return fail(-ECONNRESET, "TLS failed: %s", take_reason());
}

ssize_t tls_decrypt(struct io_tls *tls, void *dst, size_t size)
{
	int n;

	/* SSL_get_error() would take an error that the program left behind for ours. */
	if (ssl.ERR_peek_error())
		ssl.ERR_clear_error();
	n = ssl.SSL_read(tls->ssl, dst, (int)min_u64(size, TLS_RECORD_SIZE));
	if (n > 0)
		return n;
	return ssl.SSL_get_error(tls->ssl, n) == SSL_ERROR_WANT_READ ? 0 : lost();
}

ssize_t tls_encrypt(struct io_tls *tls, const void *src, size_t size)
{
	if (ssl.BIO_ctrl_get_write_guarantee(tls->inner) < size + RECORD_OVERHEAD)
		return 0;
	return ssl.SSL_write(tls->ssl, src, (int)size) == (int)size ? (ssize_t)size : lost();
}

bool tls_has_input(struct io_tls *tls)
{
	return ssl.SSL_has_pending(tls->ssl) || ssl.BIO_ctrl_pending(tls->inner);
}

size_t tls_input_space(struct io_tls *tls, char **space)
{
	const int n = ssl.BIO_nwrite0(tls->network, space);

	return n > 0 ? (size_t)n : 0;
}

void tls_input_added(struct io_tls *tls, size_t size)
{
	char *space;

	ssl.BIO_nwrite(tls->network, &space, (int)size);
}

size_t tls_output(struct io_tls *tls, char **bytes)
{
	/* Asking an empty pair for its bytes would count as a read that has to be retried. */
	if (!ssl.BIO_ctrl_pending(tls->network))
		return 0;
	return (size_t)ssl.BIO_nread0(tls->network, bytes);
}

void tls_output_sent(struct io_tls *tls, size_t size)
{
	char *bytes;

	ssl.BIO_nread(tls->network, &bytes, (int)size);
}
