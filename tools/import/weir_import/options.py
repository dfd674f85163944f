# SPDX-License-Identifier: MIT
"""What the user asked of an import."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .limits import Limits
from .target import Target


@dataclass(frozen=True)
class Options:
    limits: Limits = field(default_factory=Limits)
    target: Target = field(default_factory=Target)
    direct_convolutions: bool = False
    fp16: bool = False
    # For a problem that has several kernels, the one to take; see Builder.choose().
    choices: Mapping[str, str] = field(default_factory=dict)
