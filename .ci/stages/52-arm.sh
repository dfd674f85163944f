# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf \
	libc6-dev-armhf-cross
build_tests
record armhf make_in build check-armhf
# Emulation makes the whole suite take over five minutes.
for case in random file launch timer; do
	CK_RUN_CASE=$case record "arm64 $case" make_in build check-arm64
done
