# SPDX-License-Identifier: MIT
"""The steps from an ONNX graph to a program. engine.py runs them in order."""
