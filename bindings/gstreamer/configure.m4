# SPDX-License-Identifier: MIT
AM_CONDITIONAL([ENABLE_GSTREAMER], [false])
