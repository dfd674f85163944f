#!/bin/sh
# SPDX-License-Identifier: MIT
# Each installed header compiles alone, and twice over, as pedantic C99 and as C++ with C linkage.
set -eu

uapi=${abs_top_srcdir:?}/uapi
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

cat >"$dir/user" <<-EOF
	#include HEADER
	#include HEADER
	#include <weir-plan.h>
	#if WEIR_VERSION < WEIR_MAKE_VERSION(0, 2, 0) || WEIR_MAKE_VERSION(0, 999, 999) >= WEIR_MAKE_VERSION(1, 0, 0)
	#error versions do not compare
	#endif
	int main(void) { return weir_version() == weir_plan_last_error(); }
EOF

# compile COMPILER...
compile() {
	for header in "$uapi"/*.h; do
		"$@" -pedantic-errors -Wall -Wextra -Wundef -Werror -I"$uapi" \
			-DHEADER="<${header##*/}>" -c -o "$dir/user.o" "$dir/user"
	done
	[ "$(${NM:-nm} "$dir/user.o" | grep -c ' U weir_')" = 2 ]
}

compile cc -x c -std=c99 -Wstrict-prototypes
compile c++ -x c++ -std=c++11 -Wold-style-cast
compile c++ -x c++ -std=c++20
