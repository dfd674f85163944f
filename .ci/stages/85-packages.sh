# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need build-essential cmake debhelper lintian cython3 dh-python python3-dev python3-numpy \
	libgstreamer-plugins-base1.0-dev
configure_in build-packages
record cmake make_in build-packages check-cmake
make_in build-packages packages
