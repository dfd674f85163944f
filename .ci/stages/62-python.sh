# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# "make check-python-install" tries pip, which is too slow for here.
need glslang-tools python3 python3-dev python3-venv
only_lavapipe
configure_in build
for target in check-python check-python-types; do
	record "$target" make_in build "$target" PYTHON_CFLAGS='-O1 -g0' PYTEST_FLAGS=-q
done
