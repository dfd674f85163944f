#!/bin/sh
# SPDX-License-Identifier: MIT
# static.sh [LINKER FLAG...]: a program that uses Jansson itself links the installed static
# libraries with what pkg-config gives, and runs a model on $WEIR_DEVICE.
set -eu

src=${abs_top_srcdir:?} build=${abs_top_builddir:?}
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# setting NAME: of the build.
setting() {
	sed -n "s/^$1 = //p" "$build/Makefile"
}

env -u MAKEFLAGS make -s -C "$build" DESTDIR="$dir/root" install-libLTLIBRARIES \
	install-includeHEADERS install-pkgconfigDATA >"$dir/log" 2>&1 || { cat "$dir/log" && false; }
find "$dir/root" -name '*.so*' -delete
modules=$(dirname "$(find "$dir/root" -name weir.pc)")
sed -i "s|^\([a-z_]*\)=/|\1=$dir/root/|" "$modules"/*.pc
others=$(setting PKG_CONFIG_LIBDIR)
flags=$(env PKG_CONFIG_PATH="$modules:$(setting PKG_CONFIG_PATH)" \
	${others:+PKG_CONFIG_LIBDIR="$others"} pkg-config --static --cflags --libs weir-plan)

# Jansson's json_string(), and two more names that the libraries use inside.
cat >"$dir/neighbour.c" <<'END'
#include <jansson.h>
#include <stdio.h>

int error_set, thread_start;

__attribute__((constructor)) static void greet(void)
{
	json_t *text = json_string("beside");

	json_dumpf(text, stdout, JSON_ENCODE_ANY);
	json_decref(text);
}
END

# shellcheck disable=SC2046,SC2086 # lists of words
$(setting CC) $(setting CFLAGS) $(setting LDFLAGS) "$@" -o "$dir/digits" \
	"$src/examples/digits/digits.c" "$dir/neighbour.c" $flags
"$dir/digits" "$build/examples/digits/model" >"$dir/output"
cat "$dir/output"
grep -q '^"beside"' "$dir/output"
grep -q '350 of 360' "$dir/output"
