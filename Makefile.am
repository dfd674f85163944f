# SPDX-License-Identifier: MIT
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir)/uapi -I$(top_builddir) \
	-I$(top_srcdir)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow \
	-Wmissing-prototypes -Wstrict-prototypes $(WERROR)
# For the lower layers, which the libraries and the tools each link a copy of.
INTERNAL_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# Each directory's Makemodule.am appends to these.
bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
include_HEADERS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
pkgconfig_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md docs quickstart scripts/apt-install
EXTRA_PROGRAMS =
PHONY =
TESTS =

# Compiled kernels: NAME.spv, or NAME.spv.h, the words as an array's initialiser.
# They are distributed, so that a release tarball builds without glslang.
KERNELS =
BUILT_SOURCES += $(KERNELS)
EXTRA_DIST += $(KERNELS) $(addsuffix .comp,$(basename $(KERNELS:.h=)))
MAINTAINERCLEANFILES = $(KERNELS)
GLSLANG_FLAGS = --quiet --target-env vulkan1.1

%.spv: %.comp
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GLSLANG) $(GLSLANG_FLAGS) -o $@ $<

%.spv.h: %.comp
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(GLSLANG) $(GLSLANG_FLAGS) -x -o $@ $<

include lib/Makemodule.am
include lib/plan/Makemodule.am
include drivers/cpu/Makemodule.am
include drivers/vulkan/Makemodule.am
include tools/weir/Makemodule.am
if ENABLE_REMOTE
include drivers/remote/Makemodule.am
include tools/daemon/Makemodule.am
endif
include tools/import/Makemodule.am
if ENABLE_GSTREAMER
include bindings/gstreamer/Makemodule.am
endif
include bindings/labgrid/Makemodule.am
include bindings/python/Makemodule.am
include bindings/tvm/Makemodule.am
include data/Makemodule.am
include man/Makemodule.am
include examples/Makemodule.am
include tests/Makemodule.am

.PHONY: $(PHONY)
