# SPDX-License-Identifier: MIT
"""The import from end to end, by either route."""

import logging
from pathlib import Path

from .builder import Builder
from .dtypes import F64
from .engine import compile_models
from .errors import ModelError
from .fallback.check import check_unless_no_device
from .fallback.node import lower_with_iree
from .model import Source, port_of
from .options import Options
from .passes.patterns import rewrite_patterns
from .passes.place import place
from .plan import Plan

log = logging.getLogger(__name__)


def with_own_kernels(source: Source, builder: Builder) -> Plan:
    for model in source.models.values():
        for port in map(port_of, (*model.graph.inputs, *model.graph.outputs)):
            if port.dtype == F64 and not builder.is_double(F64):
                raise ModelError(
                    f"{port.name!r} has type f64, which needs a device with float64; see --limits"
                )
        rewrite_patterns(model)
    return place(compile_models(source, builder, lower_with_iree), builder.limits, builder.space)


def with_iree(source: Source, path: Path, options: Options, why: str) -> tuple[Plan, bytes]:
    """The plan, and the same kernels as a module for IREE's runtime."""
    # Loading IREE takes a while, and most models need none of it.
    from .fallback.whole import compile_whole

    if source.ranges or source.bounds or len(source.models) > 1:
        raise ModelError(f"IREE's kernels take one model with fixed shapes, and are used: {why}")
    log.warning("every node runs on IREE's kernels, because %s", why)
    program, module = compile_whole(source.only, options)
    plan = place([program], options.limits)
    check_unless_no_device(plan, path, "the model")
    return plan, module


def compile_again(source: Source, options: Options, iree: bool) -> Plan:
    """A changed copy of a model that has been imported, by the same route."""
    if not iree:
        return with_own_kernels(source, Builder(options))
    from .fallback.whole import compile_whole

    return place([compile_whole(source.only, options)[0]], options.limits)
