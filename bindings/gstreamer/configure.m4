# SPDX-License-Identifier: MIT
AC_ARG_ENABLE([gstreamer],
	      [AS_HELP_STRING([--disable-gstreamer],
			      [leave out the GStreamer element, even if GStreamer is found])])

gstreamer_obstacle=
AS_IF([test "$enable_gstreamer" = no], [gstreamer_obstacle=disabled],
      [test "$ENABLE_PLANS" = no], [gstreamer_obstacle="it needs plans"],
      [test "$enable_shared" = no], [gstreamer_obstacle="it needs shared libraries"], [
	gstreamer_modules="gstreamer-video-1.0 >= 1.20 gstreamer-allocators-1.0"
	# Tensor meta has its present form since 1.28, in a library of gst-plugins-bad.
	PKG_CHECK_EXISTS([gstreamer-analytics-1.0 >= 1.28], [
		gstreamer_modules="$gstreamer_modules gstreamer-analytics-1.0"
		gstreamer_meta=with
		AC_SUBST([GSTREAMER_DEFINES], [-DHAVE_TENSOR_META])
	], [gstreamer_meta=without])
	PKG_CHECK_MODULES([GSTREAMER], [$gstreamer_modules], [], [
		gstreamer_obstacle="it needs GStreamer 1.20; Debian: libgstreamer-plugins-base1.0-dev"
	])
])

AS_IF([test -z "$gstreamer_obstacle"], [
	ENABLE_GSTREAMER=yes
	gstreamer_version=$($PKG_CONFIG --modversion gstreamer-1.0)
	GSTREAMER_SUMMARY="yes (for $gstreamer_version, $gstreamer_meta tensor meta)"
	# Only the tests need these.
	PKG_CHECK_MODULES([GSTREAMER_APP], [gstreamer-app-1.0], [], [:])
	PKG_CHECK_MODULES([GSTREAMER_CHECK], [gstreamer-check-1.0], [], [:])
], [test "$enable_gstreamer" = yes], [
	AC_MSG_ERROR([cannot build the GStreamer element: $gstreamer_obstacle])
], [
	ENABLE_GSTREAMER=no
	GSTREAMER_SUMMARY="no ($gstreamer_obstacle)"
])
AC_MSG_CHECKING([whether to build the GStreamer element])
AC_MSG_RESULT([$GSTREAMER_SUMMARY])
AM_CONDITIONAL([ENABLE_GSTREAMER], [test "$ENABLE_GSTREAMER" = yes])
