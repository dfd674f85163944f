#!/bin/sh
# SPDX-License-Identifier: MIT
# Every file that states the project's version agrees with configure.ac.
set -eu
cd "${abs_top_srcdir:?}"

version=$(sed -n 's/^AC_INIT(\[weir\], \[\(.*\)\])$/\1/p' configure.ac)
status=0

# states FILE VERSION
states() {
	[ -n "$2" ] && [ "$2" = "$version" ] && return
	echo "$1 has version '$2', and configure.ac has '$version'"
	status=1
}

states uapi/weir.h "$(sed -n 's/^#define WEIR_VERSION_[A-Z]* //p' uapi/weir.h | paste -sd.)"
# A release tarball has no debian/.
[ ! -d debian ] ||
	states debian/changelog "$(sed -n '1s/^weir (\([0-9.]*\).*/\1/p' debian/changelog)"
states pyproject.toml "$(sed -n 's/^version = "\(.*\)"$/\1/p' tools/import/pyproject.toml)"
exit $status
