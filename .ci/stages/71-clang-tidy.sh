# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need bear clang-tidy libgstreamer-plugins-base1.0-dev
# Only a build tells each file's flags.
rm -rf build-tidy
configure_in build-tidy
for target in check tests/bench/bench; do
	bear --append --output build-tidy/compile_commands.json -- \
		make -s -j"$JOBS" -C build-tidy "$target" TESTS= >/dev/null
done
sources '*.c' | xargs -d '\n' -P "$JOBS" -n 4 clang-tidy --quiet -p build-tidy 2>&1 |
	sed '/ warnings\? generated\.$/d'
