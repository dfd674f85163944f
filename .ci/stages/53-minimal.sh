# SPDX-License-Identifier: MIT
# shellcheck shell=bash
build_tests
only_lavapipe
# Those that the missing libraries bear on.
tests=(tests/{symbols.sh,files/files,conformance/on/vulkan,remote/remote,remote/keys.sh}
	tests/{plan/plan,tools/test-doctor.py,tools/test-info.py})
programs=(tests/{conformance/conformance,files/files,plan/plan,remote/remote})
run_tests make_in build check-minimal VERBOSE=1 TESTS="${tests[*]}" \
	check_PROGRAMS="${programs[*]}" check_LTLIBRARIES=tests/layer/libboard.la
record "small build" make_in build check-small
