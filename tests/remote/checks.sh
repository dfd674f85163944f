# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# What the scripts here share.  They run in a folder of their own, with the built tools on the path.
set -eu
here=$(cd "${0%/*}" && pwd)
abs_top_builddir=$(cd "${abs_top_builddir:-.}" && pwd)
export abs_top_builddir here PATH="$abs_top_builddir/tools/weir:$abs_top_builddir/tools/daemon:$PATH"
dir=$(mktemp -d /tmp/weir-test.XXXXXX)
server=
trap '[ -z "$server" ] || kill "$server" 2>/dev/null; rm -rf "$dir"' EXIT
cd "$dir"

die() {
	echo "FAIL: $*" >&2
	cat out log >&2 2>/dev/null
	exit 1
}

# expect STATUS WORDS COMMAND...: COMMAND exits with STATUS, having said WORDS.
expect() {
	expected=$1 words=$2 status=0
	shift 2
	"$@" >out 2>&1 || status=$?
	[ "$status" = "$expected" ] || die "$*: exit status $status, not $expected"
	[ -z "$words" ] || grep -qF -e "$words" out || die "$*: did not say '$words'"
}

# await FILE WORDS: until the server, which must stay alive, has written WORDS there.
await() {
	until grep -qsF -e "$2" "$1"; do
		kill -0 "$server" || die "the server exited before it said '$2'"
		sleep 0.02
	done
}

# serve WORDS COMMAND...: starts the server, and waits until it has logged WORDS.
serve() {
	words=$1
	shift
	: >log
	"$@" >>log 2>&1 &
	server=$!
	await log "$words"
}

# Returns the server's exit status.
stop() {
	stopped=$server server=
	kill "$stopped"
	wait "$stopped"
}

# skip CHECKS REASON: has "make check" report these checks as skipped.
skip() {
	echo "SKIP: $1: $2"
}

# have PROGRAM CHECKS: whether it is installed; if not, the checks that need it are skipped.
have() {
	command -v "$1" >/dev/null || { skip "$2" "$1 is not installed" && false; }
}
