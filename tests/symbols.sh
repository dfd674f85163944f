#!/bin/sh
# SPDX-License-Identifier: MIT
# Each library's header, version script and binaries name the same functions, and no others.
set -eu

src=${abs_top_srcdir:-$(dirname "$0")/..}
build=${abs_top_builddir:-.}
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# built shared|static
built() {
	"$build/libtool" --features | grep -q "^enable $1"
}

# exports NM-OPTION FILE: it defines the header's functions, and nothing else.
exports() {
	${NM:-nm} "$1" --defined-only "$build/.libs/$2" |
		awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort >"$dir/library"
	diff -u "$dir/header" "$dir/library"
	echo "$2: $(wc -l <"$dir/header") functions"
}

# compare HEADER VERSION-SCRIPT LIBRARY
compare() {
	# Declarations start in the first column; comments and members do not.
	sed -n 's/^\([a-z][^(]*[ *]\)\{0,1\}\(weir_[a-z0-9_]*\)(.*/\2/p' "$src/$1" | sort >"$dir/header"
	sed -n 's/^[[:space:]]*\([a-z][a-z0-9_]*\);$/\1/p' "$src/$2" | sort >"$dir/version-script"
	test -s "$dir/header"
	diff -u "$dir/header" "$dir/version-script"
	built shared || built static
	! built shared || exports --dynamic "$3.so"
	! built static || exports --extern-only "$3.a"
}

compare uapi/weir.h lib/libweir.sym libweir
if grep -q '^#define ENABLE_PLANS' "$build/config.h"; then
	compare uapi/weir-plan.h lib/plan/libweir-plan.sym libweir-plan
fi
