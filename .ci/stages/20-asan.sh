# SPDX-License-Identifier: MIT
# shellcheck shell=bash
export UBSAN_OPTIONS=print_stacktrace=1
sanitized asan "-fsanitize=address,undefined -fno-sanitize-recover=all" \
	tests/conformance/on/{staged,cpu,no-uring,lazy} \
	tests/remote/remote tests/remote/on/tcp-vulkan tests/debug/on/cpu tests/boards/boards \
	tests/pressure/on/staged \
	tests/files/files tests/spirv/spirv tests/plan/plan tests/tools/test-{run,inspect,nodes,shapes}.py
