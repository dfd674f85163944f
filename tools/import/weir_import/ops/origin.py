# SPDX-License-Identifier: MIT
"""
Lets a product read its right side from where that was copied. Exporters repeat a decoder's keys
and values for the heads that share them, and scale the keys, which would pass over the whole cache
at each token. The launches that did so are left with no reader, and are dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..builder import Builder
from ..expression import Call, Load, Scalar
from ..tensor import POSITIONS, Storage, Tensor, rebase


@dataclass(frozen=True)
class Origin:
    """The same values are @tensor times @factors. Its batch axes may be split into more."""

    tensor: Tensor
    factors: tuple[Scalar, ...] = ()


def _is_mild(factor: Scalar) -> bool:
    """Whether the sums are about as far from overflow without it."""
    return 1e-3 < abs(float(factor.value)) < 1e3


def _last_copy(builder: Builder, storage: Storage) -> tuple[Tensor, Origin] | None:
    """What the last launch to write @storage filled and from where, if that is unchanged since."""
    written: set[Storage] = set()
    for launch in reversed(builder.launches):
        written.update(tensor.storage for tensor in launch.writes())
        if storage in written:
            break
    if storage not in written or launch.kernel != "map":
        return None
    ((to, value),) = launch.formulas["result"].stores
    match value:
        case Load(tensor=source):
            origin = Origin(source)
        case Call(_, "multiply", (Load(tensor=source), Scalar() as factor)) if _is_mild(factor):
            origin = Origin(source, (factor,))
        case _:
            return None
    lasting = source.storage not in written and source.storage is not POSITIONS
    return (to, origin) if lasting and not source.is_constant else None


def _splits(w: Tensor, source: Tensor) -> Iterator[Tensor]:
    """@w, and @w with the repeats of @source on a batch axis of their own."""
    yield w
    axes = zip(source.shape, source.strides, strict=True)
    for repeats in (size for size, stride in axes if size != 1 and stride == 0):
        for axis, size in enumerate(w.shape[:-2]):
            if size % repeats == 0:
                yield w.split(axis, size // repeats, repeats)


def origin_of(builder: Builder, w: Tensor) -> Origin:
    """@w is [batch axes, depth, column]. It is its own origin unless it was repeated or scaled."""
    found = None if w.is_constant else _last_copy(builder, w.storage)
    if not found:
        return Origin(w)
    to, copied = found
    if not copied.factors and copied.tensor.compact().count == copied.tensor.count:
        return Origin(w)  # such a copy may be there for its layout
    views = (rebase(each, to, copied.tensor) for each in _splits(w, copied.tensor))
    if not (view := next(filter(None, views), None)):
        return Origin(w)
    earlier = origin_of(builder, view)
    return Origin(earlier.tensor, earlier.factors + copied.factors)
