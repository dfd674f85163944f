# SPDX-License-Identifier: MIT
AC_PREREQ([2.69])
AC_INIT([weir], [0.2.0])
AC_CONFIG_SRCDIR([uapi/weir.h])
AC_CONFIG_AUX_DIR([autostuff])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects dist-xz no-dist-gzip tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_CHECK_SIZEOF([void *])
AC_SUBST([POINTER_SIZE], [$ac_cv_sizeof_void_p])

# WEIR_TRY_FLAG(VARIABLE, FLAG, [OTHER FLAGS]): appends FLAG if the compiler takes it with the rest.
AC_DEFUN([WEIR_TRY_FLAG], [
	AC_MSG_CHECKING([whether $CC accepts $2])
	echo 'int weir;' >conftest.c
	AS_IF([$CC $CFLAGS $$1 $2 $3 -o conftest.o conftest.c >&AS_MESSAGE_LOG_FD 2>&1],
	      [$1="$$1 $2"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	AC_SUBST([$1])
])

AM_CONDITIONAL([ENABLE_SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([ENABLE_STATIC], [test "$enable_static" = yes])
AC_ARG_VAR([OBJCOPY], [objcopy, which hides the internal names of the static libraries])
AC_SUBST([JOIN_FLAGS], ["-r -nostdlib"])
AS_IF([test "$enable_static" = yes], [
	AC_CHECK_TOOL([OBJCOPY], [objcopy])
	AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([--enable-static needs objcopy (Debian: binutils)])])
	# objcopy can hide no name in GCC's intermediate code, or in a section group.
	for flag in -flinker-output=nolto-rel -Wl,--force-group-allocation; do
		WEIR_TRY_FLAG([JOIN_FLAGS], [$flag])
	done
])

AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADER([vulkan/vulkan.h], [],
		[AC_MSG_ERROR([the Vulkan headers are missing (Debian: libvulkan-dev)])])
AC_CHECK_HEADER([spirv/unified1/spirv.h], [],
		[AC_MSG_ERROR([the SPIR-V headers are missing (Debian: spirv-headers)])])

# WEIR_LIBRARY(SWITCH, VARIABLE, MODULE, WHAT IS LOST): needed unless --without-SWITCH is given.
AC_DEFUN([WEIR_LIBRARY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [$4])], [], [with_$1=yes])
	AS_IF([test "$with_$1" != no], [
		PKG_CHECK_MODULES([$2], [$3], [],
				  [AC_MSG_ERROR([$3 is missing; install it, or use --without-$1])])
		AC_DEFINE([HAVE_$2], [1], [Define to build with $1.])
	])
	AM_CONDITIONAL([HAVE_$2], [test "$with_$1" != no])
])
WEIR_LIBRARY([liburing], [LIBURING], [liburing >= 2.2], [move files through threads only])
WEIR_LIBRARY([libdrm], [LIBDRM], [libdrm >= 2.4.109], [leave out render nodes and syncobjs])
WEIR_LIBRARY([openssl], [OPENSSL], [libssl >= 3.0], [leave out tcp:// devices])

# WEIR_PART(SWITCH, VARIABLE, WHAT IS LOST, [OTHER SWITCH]): built unless --disable-SWITCH is given,
# or the other part, which it needs, is left out.
AC_DEFUN([WEIR_PART], [
	AC_ARG_ENABLE([$1], [AS_HELP_STRING([--disable-$1], [$3])], [$2=$enableval], [$2=yes])
	AS_CASE([$$2], [yes|no], [], [AC_MSG_ERROR([--enable-$1 takes yes or no, not '$$2'])])
	m4_ifval([$4], [AS_IF([test "$enable_$4" = no && test "$$2" != no], [
		AS_IF([test -n "$AS_TR_SH([enable_$1])"],
		      [AC_MSG_ERROR([--enable-$1 needs what --disable-$4 leaves out])])
		AC_MSG_NOTICE([--disable-$4 implies --disable-$1])
		$2=no
	])])
	AS_IF([test "$$2" != no], [AC_DEFINE([$2], [1], [Define to build the part $1.])])
	AM_CONDITIONAL([$2], [test "$$2" != no])
])
WEIR_PART([remote], [ENABLE_REMOTE], [leave out remote devices and weir-daemon])
WEIR_PART([debug-aids], [ENABLE_DEBUG_AIDS], [leave out the checker, the tracer and unwind tables])
WEIR_PART([plans], [ENABLE_PLANS], [leave out libweir-plan and all that uses it])
WEIR_PART([tools], [ENABLE_TOOLS], [leave out the weir command], [plans])
WEIR_PART([daemon], [ENABLE_DAEMON], [leave out weir-daemon], [remote])
WEIR_PART([examples], [ENABLE_EXAMPLES], [leave out the examples])
WEIR_PART([tvm], [ENABLE_TVM], [leave out the targets that build and test the TVM binding])
WEIR_PART([labgrid], [ENABLE_LABGRID], [leave out the targets that test the labgrid binding])
AC_SUBST([ENABLE_PLANS])
# What most tests and "make dist" need.
AM_CONDITIONAL([WHOLE], [test "$ENABLE_TOOLS$ENABLE_EXAMPLES$enable_shared" = yesyesyes])

AS_IF([test "$ENABLE_PLANS" != no],
      [PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
			 [AC_MSG_ERROR([jansson >= 2.11 is missing; install it, or use --disable-plans])])])

# Only a static library needs them.  pkg-config would want their files for every other use too.
AS_IF([test "$enable_static" = yes], [
	AS_IF([test "$with_liburing" != no], [WEIR_REQUIRES="liburing"])
	AS_IF([test "$with_libdrm" != no], [WEIR_REQUIRES="$WEIR_REQUIRES libdrm"])
	AC_SUBST([WEIR_REQUIRES])
	AC_SUBST([PLAN_REQUIRES], [jansson])
])

m4_include([bindings/gstreamer/configure.m4])

# Only examples/classify needs these, and is left out without them.
PKG_CHECK_MODULES([PHOTO], [libjpeg libpng >= 1.6], [have_photo=yes], [have_photo=no])
AM_CONDITIONAL([HAVE_PHOTO], [test "$have_photo" = yes])

# Likewise for examples/transcribe.
PKG_CHECK_MODULES([SOUND], [sndfile samplerate], [have_sound=yes], [have_sound=no])
AM_CONDITIONAL([HAVE_SOUND], [test "$have_sound" = yes])

# Only "make check" needs these, and a release tarball carries its kernels compiled.
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_CHECK_PROG([GLSLANG], [glslangValidator], [glslangValidator], [glslangValidator])

# A release tarball carries its manual pages too.
AC_ARG_VAR([PYTHON3], [Python, for the manual pages of a git checkout and for --enable-python])
AC_CHECK_PROG([PYTHON3], [python3], [python3], [python3])
AC_ARG_VAR([LOWDOWN], [lowdown, which turns Markdown into roff for those pages])
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown], [lowdown])

AC_ARG_ENABLE([python], [AS_HELP_STRING([--enable-python],
					[build and install the Python module too])])
AS_IF([test "$enable_python" = yes], [
	AS_IF([test "$ENABLE_PLANS" = no],
	      [AC_MSG_ERROR([--enable-python needs what --disable-plans leaves out])])
	AS_IF([test "$enable_shared" = no],
	      [AC_MSG_ERROR([--enable-python needs what --disable-shared leaves out])])
	AS_IF([! $PYTHON3 -c 'import Cython, numpy, sysconfig
open(sysconfig.get_path("include") + "/Python.h")' 2>&AS_MESSAGE_LOG_FD],
	      [AC_MSG_ERROR([--enable-python needs Cython, numpy and Python.h for $PYTHON3
(Debian: cython3 python3-numpy python3-dev)])])
])
AM_CONDITIONAL([ENABLE_PYTHON], [test "$enable_python" = yes])

AC_ARG_WITH([systemdsystemunitdir],
	    [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
			    [where units go, or "no" @<:@PREFIX/lib/systemd/system@:>@])],
	    [], [with_systemdsystemunitdir=yes])
AS_IF([test "$with_systemdsystemunitdir" = yes],
      [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AM_CONDITIONAL([HAVE_SYSTEMD], [test "$with_systemdsystemunitdir" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile lib/weir.pc lib/plan/weir-plan.pc])
AC_OUTPUT
