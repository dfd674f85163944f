# SPDX-License-Identifier: MIT
"""Failures that are the user's to read."""


class FarmError(Exception):
    """Why a board cannot be had."""
