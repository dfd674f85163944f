# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# By default a process with threads sleeps for a second as it exits, and each test is a process.
export TSAN_OPTIONS=atexit_sleep_ms=0
sanitized tsan -fsanitize=thread \
	tests/conformance/on/{staged,cpu,no-uring} tests/remote/on/unix-vulkan
record "stalls" env CK_RUN_CASE=stalls abs_top_builddir=build-tsan tests/pressure/on/staged
record "plan instances" env CK_RUN_CASE=instances build-tsan/tests/plan/plan
