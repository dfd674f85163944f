# SPDX-License-Identifier: MIT
# shellcheck shell=bash
build_tests
record lavapipe make_in build check-lavapipe
record swiftshader make_in build check-swiftshader
record matrices make_in build check-matrices
