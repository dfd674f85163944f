#!/bin/sh
# SPDX-License-Identifier: MIT
# The tests of instances again, through a daemon.
export CK_INCLUDE_TAGS=instances
exec "${0%/*}/../remote/with-daemon" unix vulkan "${abs_top_builddir:-.}/tests/plan/plan"
