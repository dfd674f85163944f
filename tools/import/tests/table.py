# SPDX-License-Identifier: MIT
"""
What the tables in cases/ are written with. Each file there has a list CASES, of lines such as:

    case("Conv", f32(1, 3, 9, 9), const(f32(4, 3, 3, 3)), pads=[1, 1, 1, 1])
    case("Slice", i8(5, 6), [1], [4], None, [2])
    case("Gather", f32(9, 4), i64(3, within=(-9, 8)))
    case("com.microsoft.Gelu", given([0, -np.inf], "f4"))
    graph("s = SplitToSequence(x) y = SequenceAt(s, at)", x=f32(3, 4), at=1)

f32(), i8() and so on are inputs with random values; integers cover their type's whole range.
given() is an input with these values. const() makes either a constant. A plain number, list or
array is a constant too, of int64 or float32 unless it has a type. None is an absent input.

Other keywords are attributes, except for:

    outputs    how many the node has, or for a graph their names (default: "y")
    opset      default: 21
    tolerance  for floats, relative; 1 or more allows integers to be off by that much
    floor      the size below which a float's error counts as absolute; default: the typical size
    reference  compare with onnx.reference, where ONNX Runtime departs from the standard
"""

import zlib
from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np
import onnx
import onnx.parser
from harness import make_model

INTEGERS = "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"


def random_values(random, dtype, shape, within=None):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind == "f":
        values = random.uniform(*within, shape) if within else random.standard_normal(shape)
        return np.asarray(values, dtype)
    if within:
        return np.asarray(random.integers(*within, shape, dtype, endpoint=True))
    # Every magnitude is as likely as any other, and the ends of the range are frequent.
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = random.integers(low, high, shape, dtype, endpoint=True)
    shifts = random.integers(-8 * dtype.itemsize // 2, 8 * dtype.itemsize, shape).clip(0)
    ends = random.choice(np.array([low, low + 1, 0, 1, high // 2 + 1, high], dtype), shape)
    return np.where(random.random(shape) < 0.15, ends, values >> np.asarray(shifts, dtype))


@dataclass(frozen=True)
class Input:
    dtype: np.dtype
    shape: tuple
    within: tuple | None = None  # both ends count
    values: np.ndarray | None = None
    constant: bool = False

    def draw(self, random):
        if self.values is not None:
            return self.values
        return random_values(random, self.dtype, self.shape, self.within)

    def __str__(self):
        if self.constant and self.values is not None and self.values.size <= 8:
            return str(self.values.tolist())
        return f"{'const:' * self.constant}{self.dtype}{[*self.shape]}"


def tensor(dtype, *shape, within=None):
    return Input(np.dtype(dtype), shape, within)


f16, f32, f64, boolean = (partial(tensor, dtype) for dtype in ("f2", "f4", "f8", "?"))
i8, u8, i16, u16, i32, u32, i64, u64 = (partial(tensor, dtype) for dtype in INTEGERS)


def given(values, dtype=None):
    array = np.asarray(values, dtype)
    if dtype is None and not hasattr(values, "dtype") and array.dtype.kind == "f":
        array = array.astype("f4")
    return Input(array.dtype, array.shape, values=array)


def const(values):
    return replace(values if isinstance(values, Input) else given(values), constant=True)


def _operators(nodes):
    for node in nodes:
        yield f"{node.domain}.{node.op_type}".lstrip(".")
        for attribute in node.attribute:
            yield from _operators(attribute.g.node)


@dataclass
class Case:
    name: str
    nodes: list
    inputs: dict
    outputs: list
    opset: int = 21
    tolerance: float | None = None
    floor: float | None = None
    reference: bool = False
    operators: set = field(init=False)

    def __post_init__(self):
        self.inputs = {n: v if isinstance(v, Input) else const(v) for n, v in self.inputs.items()}
        self.name = f"{self.name}({','.join(map(str, self.inputs.values()))})".replace(" ", "")
        self.name += f"@{self.opset}" * (self.opset != Case.opset)
        self.operators = set(_operators(self.nodes))

    def build(self):
        """The model, and values for its inputs."""
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        inputs, constants = {}, {}
        for name, each in self.inputs.items():
            (constants if each.constant else inputs)[name] = each.draw(random)
        return make_model(self.nodes, inputs, constants, self.outputs, self.opset), inputs


def _settings(keywords):
    return {
        each.name: keywords.pop(each.name) for each in fields(Case)[4:] if each.name in keywords
    }


def case(operator, *inputs, outputs=1, **attributes):
    settings = _settings(attributes)
    domain, _, name = operator.rpartition(".")
    names = ["" if each is None else f"x{index}" for index, each in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)]
    node = onnx.helper.make_node(name, names, results, domain=domain, **attributes)
    shown = [f"{k}={v}" for k, v in attributes.items() if isinstance(v, int | float | str | list)]
    present = {name: each for name, each in zip(names, inputs, strict=True) if name}
    return Case(",".join([name, *shown]), [node], present, results, **settings)


def graph(text, outputs="y", **inputs):
    """Several nodes, in ONNX's text syntax."""
    settings = _settings(inputs)
    nodes = list(onnx.parser.parse_graph(f"test () => () {{ {text} }}").node)
    name = "+".join(node.op_type for node in nodes)
    return Case(name, nodes, inputs, outputs.split(), **settings)
