# SPDX-License-Identifier: MIT
"""What operators are lowered with: it makes tensors, and collects the launches that fill them."""

import logging
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .dtypes import F16, F32, F64, I32, I64, Array, DType, carrier
from .errors import ModelError, Unsupported
from .expression import Call, Computed, Expression, cast, clamp, load, parameter, walk
from .launch import Formula, Launch, Operand, Ranks
from .options import Options
from .passes.maps import vectorise
from .size import Ratio, Size, fixed, most, size_of, varies
from .space import Space
from .tensor import (
    POSITIONS,
    QUAD,
    Storage,
    Tensor,
    broadcast_shapes,
    constant,
    dense,
    divide_up,
    round_up,
)

log = logging.getLogger(__name__)

_NO_DOUBLES = "without float64 in --limits, f64 values are computed as f32"
# Lavapipe silently leaves every loop once an invocation has made 65,535 turns in all.
# The rest are for the loops of element-wise functions.
MAX_ITERATIONS = 50_000
_SINGLE_PRECISION_ONLY = frozenset(["error_function", "power", "sine", "cosine", "arc_tangent"])

T = TypeVar("T")
Function = Callable[..., Expression]


@dataclass(frozen=True)
class Choice:
    """A problem for which there are several kernels, the likely best first."""

    problem: str
    candidates: tuple[str, ...]
    nodes: tuple[str, ...]


def stored(tensor: Tensor, ranks: Ranks, width: int = QUAD) -> Formula:
    """A kernel's "result" formula, before anything is fused into it."""
    stores: list[tuple[Tensor, Expression]] = [(tensor, Computed(tensor.dtype))]
    return Formula(tensor.shape, ranks, width, tensor.dtype, stores=stores)


class Builder:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.limits = options.limits
        self.target = options.target
        self.launches: list[Launch] = []
        self.choices: list[Choice] = []
        self.nodes: list[str] = []  # the names of those that are being lowered
        self.quantised: dict[Storage, Any] = {}  # see ops/quantised.py
        self.turns = 0  # that the graph's loops have made
        self.draws = 0  # of random numbers, in all variants
        self.space = Space()
        self.state: dict[str, Tensor] = {}  # what the plan keeps from run to run
        # A cache's past tokens, and the same memory with room for this run's; see state.py.
        self.caches: dict[Tensor, Tensor] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._computed: dict[Hashable, Tensor] = {}

    def begin_variant(self) -> None:
        """Variants share their constants, and nothing that launches compute."""
        self.launches, self.caches, self._computed = [], {}, {}
        self.turns = 0

    def memory_type(self, dtype: DType, exact: bool = True) -> DType:
        dtype = carrier(dtype)
        if dtype == F64 and not self.limits.has("float64"):
            dtype = F32
        return F16 if dtype == F32 and self.options.fp16 and not exact else dtype

    def empty(
        self,
        shape: Sequence[Size],
        dtype: DType,
        order: Sequence[int] | None = None,
        padded: bool = False,
        exact: bool = False,
    ) -> Tensor:
        """
        A new tensor, whose axes lie in memory in @order. If it is @padded, the fastest one takes
        up whole quads. --fp16 leaves it alone if it is @exact.
        """
        order = order or range(len(shape))
        sizes = [shape[axis] for axis in order]
        row = sizes[-1] if padded and sizes and most(sizes[-1]) > 1 else 0
        if row:
            sizes[-1] = round_up(row, QUAD)
        count = round_up(math.prod(sizes), QUAD)
        storage = Storage(self.memory_type(dtype, exact), count, padded_row=row)
        tensor = dense(storage, dtype, sizes)
        tensor = tensor.slice(-1, 0, row) if row else tensor
        return tensor.permute([list(order).index(axis) for axis in range(len(shape))])

    def like(self, x: Tensor, shape: Sequence[Size], dtype: DType, exact: bool = False) -> Tensor:
        """A new tensor of the same rank as @x, whose axes lie in the same order."""
        exact = exact or self._is_exact(x)
        if x.storage is POSITIONS or x.compact().count != x.count or x.count == 1:
            return self.empty(shape, dtype, exact=exact)
        padded = x.storage.padded_row == x.shape[x.order[-1]]
        return self.empty(shape, dtype, x.order, padded, exact)

    def pinned(self, shape: Sequence[Size], dtype: DType) -> Tensor:
        """A new tensor that stays dense and in C order."""
        return dense(Storage(self.memory_type(dtype), math.prod(shape), pinned=True), dtype, shape)

    def is_double(self, dtype: DType) -> bool:
        return self.memory_type(dtype) == F64

    def require_floats(self, *tensors: Tensor) -> None:
        """For the kernels that compute in f32 alone."""
        for tensor in tensors:
            if self.memory_type(tensor.dtype) not in (F16, F32):
                raise Unsupported(f"its kernel does not take {tensor.dtype}")

    def launch(self, launch: Launch) -> None:
        if most(launch.iterations) > MAX_ITERATIONS:
            raise Unsupported("its kernel would loop for too long")
        for each in walk(root for formula in launch.formulas.values() for root in formula.roots):
            limited = isinstance(each, Call) and each.function in _SINGLE_PRECISION_ONLY
            if limited and self.is_double(each.dtype):
                raise Unsupported("its kernel does not take float64")
        for tensor in launch.writes():
            if tensor.dtype == F64 and not self.is_double(F64):
                self.once(_NO_DOUBLES, lambda: log.warning(_NO_DOUBLES))
        launch.nodes = list(self.nodes)
        if all(tensor.count for tensor in launch.writes()):
            self.launches.append(launch)

    def check_size(self, count: Size, dtype: DType) -> None:
        count = most(count)
        limit = min(self.limits.max_slice_size, (2**31 - 1) * dtype.itemsize)
        if count * dtype.itemsize > limit:
            raise ModelError(
                f"it needs a tensor of {count * dtype.itemsize:,} bytes, and a kernel can reach "
                f"{limit:,} (max_storage_size; see --limits)"
            )

    def map(self, function: Function, *inputs: Tensor, to: Tensor | None = None) -> Tensor:
        """Applies @function to the elements of @inputs, which broadcast."""
        shape = to.shape if to else broadcast_shapes(*(tensor.shape for tensor in inputs))
        inputs = tuple(tensor.broadcast(shape) for tensor in inputs)
        value = function(*map(load, inputs))
        if not to:
            leader = max(inputs, key=lambda x: (most(x.compact().count), x.storage.data is None))
            computed = [tensor for tensor in inputs if tensor.storage.data is None]
            exact = bool(computed) and all(map(self._is_exact, computed))
            to = self.like(leader, shape, value.dtype, exact)
        if value.dtype != to.dtype:
            raise ModelError(f"its inputs have different types, {value.dtype} and {to.dtype}")
        if to.count:
            launch = Launch("map", formulas={"result": Formula(shape, (), stores=[(to, value)])})
            vectorise(launch)
            self.launch(launch)
        return to

    @staticmethod
    def _is_exact(tensor: Tensor) -> bool:
        """
        --fp16 spares what comes from a sum, such as a variance, or from integers wider than a
        byte, such as positions, until that goes through a layer with weights.
        """
        storage = tensor.storage
        if storage.dtype.kind in "iu":
            return storage.dtype.itemsize > 1 and storage.data is None
        return storage.dtype == F32 and not storage.pinned and storage.data is None

    def copy(self, x: Tensor, to: Tensor) -> Tensor:
        """Later passes remove the copy where they can."""
        return self.map(lambda value: value, x, to=to)

    def overwrite(self, x: Tensor, to: Tensor) -> Tensor:
        """A copy that stays where it is: nothing is fused with it, and it is never removed."""
        order, ranks = to.order, (max(x.rank - 1, 0), min(x.rank, 1))
        shape = [x.shape[axis] for axis in order]
        rows, quads = math.prod(shape[:-1]), divide_up(math.prod(shape[-1:]), QUAD)
        launch = Launch(
            "copy",
            inputs={"x": Operand(x.permute(order), ranks)},
            outputs={"y": Operand(to.permute(order), ranks)},
            sizes={"rows": rows, "quads": quads},
            work=32 * x.count,
        )
        launch.cover(rows * quads)
        self.launch(launch)
        return to

    def known(self, values: Array, dtype: DType) -> Tensor:
        """A tensor of these sizes. It reaches the device only if a kernel reads it."""
        ratios = [each if isinstance(each, Ratio) else Ratio(each, 1) for each in values.flat]
        if not varies(each.numerator for each in ratios):
            numbers = [r.numerator if r.denominator == 1 else float(r) for r in ratios]
            return constant(np.array(numbers, dtype).reshape(values.shape))
        y = self.empty([values.size], dtype, exact=True)
        y.storage.sizes = values.ravel()
        for index, size in enumerate(values.flat):
            self.map(partial(parameter, size, dtype), to=y.slice(0, index, 1))
        return self.reshape(y, values.shape)

    def measure(self, count: Tensor, name: str, bounds: range) -> Size:
        """The one integer in @count as a size. A run fails if it lies outside the @bounds."""
        dimension, word = self.space.add_result(name, bounds), self.pinned((), I32)
        self.map(
            lambda value: cast(clamp(cast(value, I64), -(2**31), 2**31 - 1), I32),
            self.reshape(count, ()),
            to=word,
        )
        self.launch(Launch("read", {"x": Operand(word, (0,), 1)}, dimension=dimension.text))
        return size_of(dimension)

    def reshape(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        if view := x.reshape(shape):
            return view
        if x.is_constant:
            return constant(x.array.reshape(fixed(shape)))
        if x.is_known:
            return self.known(x.array.reshape(fixed(shape)), x.dtype)
        return self.reshape(
            self.copy(x, self.empty(x.shape, x.dtype, exact=self._is_exact(x))), shape
        )

    def in_quads(self, x: Tensor) -> Tensor:
        """@x, laid out so that a kernel loads whole quads along its last axis."""
        row = Operand(x, (x.rank - 1, 1))
        if x.compact().is_constant or x.shape[-1] == 1 or row.moves_quads(writing=False):
            return x
        copy = self.empty(x.shape, x.dtype, padded=True, exact=self._is_exact(x))
        return self.once_a_run(x, lambda: self.copy(x, copy))

    def once_a_run(self, key: Hashable, make: Callable[[], Tensor]) -> Tensor:
        """As once(), for what launches compute."""
        if key not in self._computed:
            self._computed[key] = make()
        return self._computed[key]

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What @make gave for @key before, if anything."""
        if key not in self._remembered:
            self._remembered[key] = make()
        made: T = self._remembered[key]
        return made

    def choose(self, problem: str, candidates: Sequence[T]) -> T:
        """The first of @candidates, unless the options name another for @problem."""
        names = {str(candidate): candidate for candidate in candidates}
        problem = f"{problem} fp16" if self.options.fp16 else problem
        self.choices.append(Choice(problem, tuple(names), tuple(self.nodes)))
        return names.get(self.options.choices.get(problem, ""), candidates[0])
