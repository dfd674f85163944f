# SPDX-License-Identifier: MIT
"""weir devices in labgrid. Importing this registers the resource and its driver."""

from .driver import NetworkWeirDevice, WeirDriver
from .errors import FarmError

__all__ = ["FarmError", "NetworkWeirDevice", "WeirDriver"]
