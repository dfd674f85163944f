# SPDX-License-Identifier: MIT
"""From models to programs on weir's own kernels: the passes, in their order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .builder import Builder
from .carried import CACHE_SWITCH, carried_inputs
from .errors import ModelError
from .model import Source, port_of
from .passes.attention import fuse_attention
from .passes.constants import pack_constants
from .passes.elide import elide_copies
from .passes.emit import emit
from .passes.fuse import fuse
from .passes.inline import inline_maps
from .passes.lower import Fallback, Lowerer
from .passes.maps import vectorise_maps
from .passes.pools import Pools
from .passes.ports import unify_ports
from .passes.prune import prune
from .passes.repeats import drop_repeats
from .passes.tie import tie_tables
from .program import Port, Program
from .size import Size
from .state import State, shape_of
from .tensor import Tensor, constant
from .variants import Variant, Variants


def _pinned(builder: Builder, port: Port) -> Tensor:
    tensor = builder.pinned(port.shape, port.dtype)
    try:
        builder.check_size(tensor.count, tensor.dtype)
    except ModelError as error:
        raise ModelError(f"{port.name!r}: {error}") from error
    return tensor


def _lower(
    variant: Variant, sizes: Mapping[str, Size], state: State, lowerer: Lowerer
) -> tuple[dict[Port, Tensor], dict[Port, Tensor]]:
    """The inputs and the outputs."""
    graph, builder = variant.model.graph, lowerer.builder
    inputs, outputs, given = {}, {}, []
    for value in graph.inputs:
        port = port_of(value)
        if value in state.carried:
            given.append(state.read(value, sizes))
        elif port.name == CACHE_SWITCH and variant.has_past is not None:
            given.append(constant(np.full(port.shape, variant.has_past)))
        else:
            port = replace(port, shape=shape_of(value, sizes))
            inputs[port] = _pinned(builder, port)
            given.append(inputs[port])
    for value, result in zip(graph.outputs, lowerer.lower(graph, given), strict=True):
        port = port_of(value)
        if not isinstance(result, Tensor) or result.dtype != port.dtype:
            raise ModelError(f"output {port.name!r} is not the tensor of {port.dtype} it should be")
        if value not in state.readers:
            port = replace(port, shape=result.shape)
            outputs[port] = builder.copy(result, _pinned(builder, port))
        elif not variant.only_echoes(value, state.carried):
            state.write(value, result, sizes)
    return inputs, outputs


def _program(
    builder: Builder, inputs: Mapping[Port, Tensor], outputs: Mapping[Port, Tensor]
) -> Program:
    options, live = builder.options, [*outputs.values(), *builder.state.values()]
    launches = prune(builder.launches, live)
    launches = elide_copies(drop_repeats(launches))
    launches = prune(fuse(launches, options), live)
    launches = fuse_attention(launches, options)
    launches = inline_maps(launches, options)
    vectorise_maps(launches)
    pack_constants(launches, builder)
    tie_tables(launches)
    state = {Port(name, t.storage.dtype, t.shape): t for name, t in builder.state.items()}
    pools = builder.once(Pools, lambda: Pools(options.limits.max_slice_size))
    return emit(launches, inputs, outputs, state, pools, options)


def compile_models(source: Source, builder: Builder, fallback: Fallback) -> list[Program]:
    """One for each variant of each entry."""
    carried = carried_inputs([model.graph for model in source.models.values()])
    variants = Variants(source, carried, builder.space)
    state, compiled = State(builder, carried, variants.whole), []
    for variant in variants:
        builder.begin_variant()
        state.begin_variant()
        sizes = variants.sizes(variant)
        lowerer = Lowerer(builder, variant.model.opset_imports, fallback, source.bounds)
        program = _program(builder, *_lower(variant, sizes, state, lowerer))
        program.entry, program.condition = variant.entry, builder.space.condition(variant.ranges)
        builder.space.claim("the model")
        program.requirements = builder.space.take_requirements()
        compiled.append((program, sizes))
    if unused := source.bounds.keys() - builder.space.bounded:
        raise ModelError(
            f"--shape: {min(unused)!r} is neither one integer that depends on the data, "
            "nor a result whose length does"
        )
    return unify_ports(compiled, variants.whole)
