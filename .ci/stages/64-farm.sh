# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The "import" stage has usually left the importer ready.
need glslang-tools python3 python3-venv util-linux
only_lavapipe
configure_in build
make_in build check-farm PYTEST_FLAGS=-q
