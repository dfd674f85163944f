# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need glslang-tools python3 python3-venv vulkan-validationlayers
only_lavapipe
configure_in build
make_in build check-import PYTEST_FLAGS=-q
make_in build check-import-drivers PYTEST_FLAGS=-q
