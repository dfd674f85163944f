# SPDX-License-Identifier: MIT
"""Failures that are the user's to read."""


class ModelError(Exception):
    """Why a model cannot be imported."""


class NeedsSize(ModelError):
    """The input @index of a node decides a shape, and depends on the data."""

    def __init__(self, index: int) -> None:
        super().__init__(f"its input {index} decides a shape, and depends on the data")
        self.index = index


class Unsupported(ModelError):
    """weir's own kernels cannot do this, though IREE's may."""
