# SPDX-License-Identifier: MIT
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir)/uapi -I$(top_builddir) \
	-I$(top_srcdir)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow \
	-Wmissing-prototypes -Wstrict-prototypes $(WERROR)
# With a section for each, the linker drops the functions that nothing calls.
LIBRARY_CFLAGS = $(AM_CFLAGS) -ffunction-sections
# For the lower layers, which the libraries and the tools each link a copy of.
INTERNAL_CFLAGS = $(LIBRARY_CFLAGS) -fvisibility=hidden

# Automake's own command, but for what does to a static library as a version script does to a
# shared one.
LINK_LIBRARY = $(HIDE_NAMES) $(LIBTOOL) $(AM_V_lt) --tag=CC $(LIBTOOLFLAGS) --mode=link $(CCLD)
if ENABLE_STATIC
HIDE_NAMES = JOIN='$(CCLD) $(CFLAGS) $(JOIN_FLAGS)' OBJCOPY='$(OBJCOPY)' AR='$(AR)' \
	$(top_srcdir)/scripts/link-library .libs/$(@:.la=.a)
endif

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
CLEAN_DIRECTORIES =
EXTRA_DIST = README.md docs quickstart scripts/apt-install scripts/link-library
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
if ENABLE_PLANS
include lib/plan/Makemodule.am
endif
include drivers/cpu/Makemodule.am
include drivers/vulkan/Makemodule.am
if ENABLE_REMOTE
include drivers/remote/Makemodule.am
endif
if ENABLE_TOOLS
include tools/weir/Makemodule.am
endif
if ENABLE_DAEMON
include tools/daemon/Makemodule.am
endif
include tools/import/Makemodule.am
# A binding is distributed even where it cannot be built, so each has its condition inside.
include bindings/gstreamer/Makemodule.am
include bindings/labgrid/Makemodule.am
include bindings/python/Makemodule.am
include bindings/tvm/Makemodule.am
include data/Makemodule.am
include man/Makemodule.am
if ENABLE_EXAMPLES
include examples/Makemodule.am
endif
include tests/Makemodule.am

# With --enable-python, the ordinary targets take in the module's own.
if ENABLE_PYTHON
PYTHON_PART = python
endif
PHONY += all-python
all-local: $(PYTHON_PART:%=all-%)
install-exec-local: $(PYTHON_PART:%=install-%)
uninstall-local: $(PYTHON_PART:%=uninstall-%)
all-python: $(lib_LTLIBRARIES)
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) python

PHONY += clean-directories
clean-local: clean-directories
clean-directories:
	rm -rf $(CLEAN_DIRECTORIES)

# The files of a part that is left out are not listed, so a tarball would lack them.
PHONY += dist-whole
dist-hook: dist-whole
dist-whole:
if !WHOLE
	@echo 'A tarball cannot be made with --disable-plans, -tools, -examples or -shared.' >&2; exit 1
endif

.PHONY: $(PHONY)
