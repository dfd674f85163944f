#!/bin/sh
# SPDX-License-Identifier: MIT
# Each library's header, version script and shared object name the same functions, and no others.
set -eu

src=${abs_top_srcdir:-$(dirname "$0")/..}
build=${abs_top_builddir:-.}
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# compare HEADER VERSION-SCRIPT LIBRARY
compare() {
	# Declarations start in the first column; comments and members do not.
	sed -n 's/^\([a-z][^(]*[ *]\)\{0,1\}\(weir_[a-z0-9_]*\)(.*/\2/p' "$src/$1" | sort >"$dir/header"
	sed -n 's/^[[:space:]]*\([a-z][a-z0-9_]*\);$/\1/p' "$src/$2" | sort >"$dir/version-script"
	${NM:-nm} -D --defined-only "$build/$3" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
		sort >"$dir/library"
	test -s "$dir/header"
	diff -u "$dir/header" "$dir/version-script"
	diff -u "$dir/header" "$dir/library"
	echo "$3: $(wc -l <"$dir/header") functions"
}

compare uapi/weir.h lib/libweir.sym .libs/libweir.so
if grep -q '^#define ENABLE_PLANS' "$build/config.h"; then
	compare uapi/weir-plan.h lib/plan/libweir-plan.sym .libs/libweir-plan.so
fi
