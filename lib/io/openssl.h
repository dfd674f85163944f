/* SPDX-License-Identifier: MIT */
/* OpenSSL's functions.  It is loaded on first use, so that other programs do not need it. */
#ifndef WEIR_IO_OPENSSL_H
#define WEIR_IO_OPENSSL_H

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

/* clang-format off */
#define OPENSSL_FUNCTIONS(X) \
	X(BIO_new) X(BIO_read) X(BIO_s_mem) X(BIO_write) X(ERR_clear_error) \
	X(ERR_peek_error) X(ERR_reason_error_string) X(EVP_CIPHER_CTX_ctrl) X(EVP_CIPHER_CTX_free) \
	X(EVP_CIPHER_CTX_new) X(EVP_CipherFinal_ex) X(EVP_CipherInit_ex) X(EVP_CipherUpdate) \
	X(EVP_aes_128_gcm) X(EVP_chacha20_poly1305) X(EVP_sha256) X(HMAC) X(OPENSSL_hexstr2buf_ex) \
	X(OPENSSL_init_ssl) X(SHA256) X(SSL_CIPHER_find) X(SSL_CIPHER_get_protocol_id) \
	X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_new) X(SSL_CTX_set_keylog_callback) \
	X(SSL_SESSION_free) X(SSL_SESSION_new) X(SSL_SESSION_set1_master_key) \
	X(SSL_SESSION_set_cipher) X(SSL_SESSION_set_protocol_version) X(SSL_clear_options) \
	X(SSL_do_handshake) X(SSL_free) X(SSL_get_current_cipher) X(SSL_get_error) \
	X(SSL_get_ex_data) X(SSL_new) X(SSL_session_reused) X(SSL_set_accept_state) X(SSL_set_bio) \
	X(SSL_set_ciphersuites) X(SSL_set_connect_state) X(SSL_set_ex_data) \
	X(SSL_set_max_early_data) X(SSL_set_num_tickets) X(SSL_set_options) \
	X(SSL_set_psk_find_session_callback) X(SSL_set_psk_use_session_callback) \
	X(SSL_set_read_ahead) X(SSL_set_verify) X(SSL_version) X(TLS_method)
/* clang-format on */

#define OPENSSL_DECLARE(name) typeof(name) *(name);

extern struct openssl {
	OPENSSL_FUNCTIONS(OPENSSL_DECLARE)
} ssl;

/* Fills in that table, the first time.  If it cannot, says that @user needs OpenSSL, and why. */
int openssl_load(const char *user);
/* Why its last call failed.  Clears the thread's errors, as the program's own use of it expects. */
const char *openssl_reason(void);

#endif
