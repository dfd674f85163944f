# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need build-essential cmake debhelper lintian
configure_in build-packages
record cmake make_in build-packages check-cmake
make_in build-packages packages
