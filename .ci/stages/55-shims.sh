# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The "compilers" stage has usually left the drivers, the arm64 build and the importer ready.
need qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross python3 python3-venv
configure_in build
run_tests make_in build check-shims
