# SPDX-License-Identifier: MIT
"""The route through IREE, for what has no kernel of weir's own."""
