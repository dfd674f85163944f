# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The element, on Debian's GStreamer and on conda-forge's, which has the tensor decoders.
need libgstreamer-plugins-base1.0-dev gstreamer1.0-plugins-base gstreamer1.0-tools gstreamer1.0-x \
	fonts-dejavu-core
only_lavapipe
export GALLIVM_PERF=nopt # halves lavapipe's time to compile a kernel

# check_element DIRECTORY: counts each of its tests.
check_element() {
	make_in "$1" check-gstreamer 2>&1 | sed -E "s|^ok [0-9]+ |PASS: $1|; /^# /d"
}

configure_in build
# An earlier stage may have configured it before GStreamer was there.
(cd build && ./config.status --quiet --recheck >/dev/null)
run_tests check_element build
record "drawing example" make_in build check-gstreamer-example

conda=$PWD/build-gstreamer/conda
[ -d "$conda/pkgconfig" ] || {
	micromamba create --quiet --yes --prefix "$conda" --channel conda-forge gst-plugins-bad=1.28
	# The library is built against the same packages as in build/, so that ccache has it.
	mkdir "$conda/pkgconfig"
	ln -s "$conda"/lib/pkgconfig/{gstreamer,glib,gobject,gmodule,gio}-*.pc "$conda/pkgconfig"
}
configure_in build-gstreamer --enable-gstreamer PKG_CONFIG_PATH="$conda/pkgconfig" \
	LDFLAGS="-Wl,-rpath,$conda/lib"
run_tests check_element build-gstreamer
record "stock decoders" grep -q '^PASS build-gstreamer/decoders/' "$RESULTS"
