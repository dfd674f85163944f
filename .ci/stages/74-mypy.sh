# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Tests need no types, and "make check-import" checks the importer with its own dependencies.
need_python mypy==2.5.0 huggingface_hub numpy onnx pillow safetensors scikit-learn
python_sources | grep -Ev '^(tests|tools/import)/' |
	xargs -d '\n' mypy --strict --scripts-are-modules
