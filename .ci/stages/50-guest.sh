# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need qemu-system-x86 cpio kmod xz-utils e2fsprogs vulkan-validationlayers python3-venv
build_tests
run_tests make_in build check-guest
