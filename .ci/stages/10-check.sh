# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What a newcomer runs.
need qemu-user
run_tests ./quickstart check
record quickstart ./quickstart
