#!/bin/sh
# SPDX-License-Identifier: MIT
# Key files, and TLS against another program's.
# shellcheck source=tests/remote/checks.sh
. "${0%/*}/checks.sh"

(umask 0 && expect 0 '' weir keygen key)
[ "$(stat -c %a key)" = 600 ] || die "the key's mode is $(stat -c %a key)"
grep -qx 'weir-key-1 [0-9a-f]\{64\}' key || die 'the key has another format'
cp key kept
expect 1 exists weir keygen key
cmp key kept
expect 0 '' weir keygen other
! cmp -s key other || die 'two keys are the same'
expect 2 'is needed' weir keygen

if ! grep -q '^#define HAVE_OPENSSL' "$abs_top_builddir/config.h"; then
	expect 1 'built without it' weir-daemon --listen tcp://127.0.0.1:0 --key key
	skip 'key files and TLS' 'built without OpenSSL'
	exit
fi

chmod 644 other
expect 1 'open to every user' weir-daemon --listen tcp://127.0.0.1:0 --key other
chmod 600 other
hex=$(cut -d ' ' -f 2 key)

# refused CAUSE: the key file on the standard input.
refused() {
	cat >other
	expect 1 "'other' is not a key file: $1" weir-daemon --listen tcp://127.0.0.1:0 --key other
	! grep -q "$(echo "$hex" | cut -c 9-24)" out || die 'the message gives the key away'
}

echo | refused 'it has no text'
echo "$hex" | refused "it does not begin with 'weir-key-1 '"
echo "weir-key-10 $hex" | refused "it does not begin with 'weir-key-1 '"
echo 'weir-key-1 00' | refused 'its key has 2 digits, not 64'
echo "weir-key-1 ${hex}0" | refused 'its key has 65 digits, not 64'
sed 's/ \(....\)./ \1O/' key | refused 'character 5 of its key is not a hexadecimal digit'
cat key key | refused 'other text follows its key'
printf 'weir-key-1 %s%2000s' "$hex" more | refused 'it has more than 1024 bytes'
iconv -t UTF-16 key | refused 'it is UTF-16 text'

# accepted: the key file on the standard input has the daemon's key.
accepted() {
	cat >other
	expect 0 '#cpu' env WEIR_KEY=other weir info -d "tcp://$address#cpu"
}

serve listening weir-daemon --listen tcp://127.0.0.1:0 --key key
address=$(sed -n 's|.*listening on tcp://||p' log)
printf 'weir-key-1 %s' "$hex" | accepted
printf '\357\273\277weir-key-1 %s\r\n' "$hex" | accepted
printf '\n  weir-key-1\t %s \t\n\n\n\n\n\n\n\n\n' "$hex" | accepted
echo "weir-key-1 $(echo "$hex" | tr a-f A-F)" | accepted
stop

have openssl "TLS against OpenSSL's own" || exit 0

# The file's digits are the key, as any TLS implementation takes it.
install -m 600 "$here/v1/key" old
hex=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
serve listening weir-daemon --listen tcp://127.0.0.1:0 --key old
address=$(sed -n 's|.*listening on tcp://||p' log)
echo 'not a greeting, so it hangs up' >words
openssl s_client -quiet -connect "$address" -psk_identity weir -psk $hex <words >out 2>&1 || :
grep -aq weirwire out || die 'OpenSSL with the key got no greeting'
for options in '' "-tls1_2 -psk_identity weir -psk $hex"; do
	# shellcheck disable=SC2086
	openssl s_client -quiet -connect "$address" $options <words >out 2>&1 || :
	! grep -aq weirwire out || die "a client with options '$options' got a greeting"
done
await log 'does not have the key'
stop

# A server that ignores the key is refused, even with a certificate that this machine trusts.
expect 0 '' openssl req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -keyout tls.key -out tls.crt
serve ACCEPT openssl s_server -www -accept 127.0.0.1:0 -key tls.key -cert tls.crt
expect 1 'the server does not have the key' env WEIR_KEY=key SSL_CERT_FILE=tls.crt \
	weir info -d "tcp://$(sed -n 's/^ACCEPT //p' log)"
