# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Tests need no types, and the importer and the bindings are checked with their own dependencies.
need_python mypy==2.5.0 huggingface_hub numpy onnx pillow safetensors scikit-learn
python_sources | grep -Ev '^(tests|tools/import|bindings)/' |
	xargs -d '\n' mypy --strict --scripts-are-modules
