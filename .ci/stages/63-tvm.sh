# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The linters' stages lack TVM's headers and types, and look at no C++.
need clang-format clang-tidy g++ python3 python3-venv spirv-tools
only_lavapipe
configure_in build
record "tvm tests" make_in build check-tvm PYTEST_FLAGS=-q

packages=$(echo build/bindings/tvm/work/venv/lib/python3*/site-packages)
record "tvm clang-format" clang-format --dry-run --Werror bindings/tvm/src/*.cc
# At its full depth the analyser spends a minute inside TVM's templates.
record "tvm clang-tidy" clang-tidy --quiet bindings/tvm/src/*.cc -- -std=c++17 -Iuapi \
	-isystem "$packages/tvm/include" -isystem "$packages/tvm_ffi/include" \
	-Xclang -analyzer-config -Xclang mode=shallow
