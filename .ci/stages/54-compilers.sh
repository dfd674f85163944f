# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross python3 python3-venv
configure_in build
make_in build check-compilers
