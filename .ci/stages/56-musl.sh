# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The static libraries too, which share this build.
need musl-tools
configure_in build
only_lavapipe
run_tests make_in build check-musl VERBOSE=1
record "static program" make_in build check-static
