#!/bin/sh
# SPDX-License-Identifier: MIT
# The cipher is ChaCha20 if either end has no AES instructions.  QEMU plays both kinds of processor,
# and OpenSSL's tools play the other end, with AES first as in weir 0.1, or ChaCha20 first.
# shellcheck source=tests/remote/checks.sh
. "${0%/*}/checks.sh"

cannot_run() {
	skip ciphers "$1"
	exit 77
}

grep -q '^#define HAVE_OPENSSL' "$abs_top_builddir/config.h" || cannot_run 'built without OpenSSL'
[ "$(uname -m)" = x86_64 ] || cannot_run 'the emulated processors are x86-64'
! grep -q '^CFLAGS = .*-fsanitize' "$abs_top_builddir/Makefile" ||
	cannot_run 'sanitizers do not run under QEMU'
have openssl ciphers && have qemu-x86_64 ciphers || exit 77

aes=TLS_AES_128_GCM_SHA256 chacha=TLS_CHACHA20_POLY1305_SHA256
with_aes=Westmere without_aes=Nehalem
install -m 600 "$here/v1/key" key
hex=$(cut -d ' ' -f 2 key)
libtool=$abs_top_builddir/libtool

# daemon_picks CIPHER CLIENT-ORDER
daemon_picks() {
	expect 0 "Cipher is $1" openssl s_client -connect "$address" -psk_identity weir -psk "$hex" \
		-ciphersuites "$2" </dev/null
}

serve_on() {
	serve listening "$libtool" --mode=execute qemu-x86_64 -cpu "$1" \
		"$abs_top_builddir/tools/daemon/weir-daemon" --listen tcp://127.0.0.1:0 --key key
	address=$(sed -n 's|.*listening on tcp://||p' log)
}

serve_on $without_aes
daemon_picks $chacha $aes:$chacha
daemon_picks $aes $aes
expect 0 '#cpu' env WEIR_KEY=key weir info -d "tcp://$address#cpu"
stop

serve_on $with_aes
daemon_picks $aes $aes:$chacha
daemon_picks $chacha $chacha:$aes
stop

# client_gets CIPHER PROCESSOR.  The server would quit at the end of its input.
client_gets() {
	rm -f input
	mkfifo input
	serve ACCEPT sh -c 'exec "$@" <>input' sh openssl s_server -accept 127.0.0.1:0 -nocert \
		-psk_identity weir -psk "$hex" -ciphersuites $aes:$chacha
	WEIR_KEY=key "$libtool" --mode=execute qemu-x86_64 -cpu "$2" \
		"$abs_top_builddir/tools/weir/weir" info -d "tcp://$(sed -n 's/^ACCEPT //p' log)" \
		>out 2>&1 &
	client=$!
	await log 'CIPHER is'
	stop || true
	wait $client || true
	grep -aq "CIPHER is $1" log || die "a client on $2 did not get $1"
}

client_gets $chacha $without_aes
client_gets $aes $with_aes
