#!/bin/sh
# SPDX-License-Identifier: MIT
# Where the daemon's cache is, whose it is, and what a full disk does to it.
# shellcheck source=tests/remote/checks.sh
. "${0%/*}/checks.sh"

if ! grep -q '^#define HAVE_OPENSSL' "$abs_top_builddir/config.h"; then
	skip cache 'built without OpenSSL'
	exit 77
fi

model=$abs_top_builddir/examples/digits/model
digits=$abs_top_builddir/examples/digits/digits

count() {
	find "$@" 2>/dev/null | wc -l
}

echo precious >file
expect 1 "cache's folder" weir-daemon --listen unix:socket --cache file

for key in one two; do
	weir keygen $key 2>out
	serve listening weir-daemon --listen tcp://127.0.0.1:0 --key $key --cache cache
	expect 0 '97.2%' env WEIR_KEY=$key WEIR_DEVICE="$(sed -n 's/.*listening on //p' log)" \
		"$digits" "$model"
	stop
done
[ "$(count cache -name 'client-key-*')" = 2 ] || die 'two keys do not have a folder each'
[ "$(count cache -perm /077)" = 0 ] || die 'others may read the cache'

status=0
XDG_CACHE_HOME=$dir/home "$here/with-daemon" ssh vulkan "$digits" "$model" >out 2>&1 || status=$?
if [ "$status" = 77 ]; then
	skip 'a real sshd' "$(sed -n 's/^SKIP: [^:]*: //p' out)"
elif [ "$status" != 0 ] || [ "$(count home/weir/daemon -name '*.data')" = 0 ]; then
	die 'ssh:// kept no weights'
fi

if unshare --map-root-user --mount true 2>/dev/null; then
	mkdir disk
	serve listening unshare --map-root-user --mount sh -c '
		mount -t tmpfs -o size=64k none disk && { cat /dev/zero >disk/full 2>/dev/null
		exec weir-daemon --listen unix:socket --cache disk/cache; }'
	expect 0 '97.2%' env WEIR_DEVICE=unix:socket "$digits" "$model"
	stop
	grep -q 'its disk is nearly full' log || die 'no warning about the disk'
else
	skip 'a full disk' 'this user may not have a mount namespace'
fi
