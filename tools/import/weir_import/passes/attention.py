# SPDX-License-Identifier: MIT
"""
Makes one launch of a product, a softmax and another product. Whatever was fused into the first
product, such as a scale or a mask, comes along, so it does not matter how an exporter spelled it.
"""

import math
from collections import Counter
from dataclasses import replace

from ..builder import MAX_ITERATIONS
from ..expression import Call, Computed, Expression, Load, Scalar
from ..launch import Formula, Launch, Operand
from ..options import Options
from ..size import least, most
from ..tensor import QUAD, Storage, Tensor, divide_up, rebase

_TEAM = 8  # as in attention.glsl
_MAX_QUADS = 8  # of sums in one invocation


def _zeroes_nan(value: Expression) -> bool:
    """PyTorch writes this after a softmax, for the rows that are masked throughout."""
    match value:
        case Call(_, "select", (Call(_, "isnan", (Computed(),)), Scalar() as zero, Computed())):
            return not zero.value
    return False


def _factors(product: Launch) -> tuple[Tensor, Tensor] | None:
    """[batch axes, row, depth] and [batch axes, depth, column], if it multiplies two such."""
    if product.kernel != "matmul" or product.defines["PACKED"] or product.defines["BIAS"]:
        return None
    x, w = product.inputs["x"].tensor, product.inputs["w"].tensor.select(-3, 0).select(-3, 0)
    w = w.move(-1, -2) if product.defines["TRANSPOSED"] else w
    while w.rank < x.rank:
        w = w.insert(-3, x.shape[w.rank - 2])
    return x, w


def _merged(first: Launch, softmax: Launch, second: Launch, options: Options) -> Launch | None:
    scoring, mixing = _factors(first), _factors(second)
    if not scoring or not mixing or softmax.defines["ACROSS"]:
        return None
    (q, k), (p, v) = scoring, mixing
    ((scores, score),) = first.formulas["result"].stores
    ((weights, weight),) = softmax.formulas["result"].stores
    term = softmax.formulas["term"].value
    if not isinstance(term, Load) or not (isinstance(weight, Computed) or _zeroes_nan(weight)):
        return None
    (*batch, rows, keys), depth, columns = scores.shape, q.shape[-1], v.shape[-1]
    # The softmax must run along the keys, and the second product read its results in their order.
    seen = rebase(scores, term.tensor, weights)
    along = term.tensor.shape[-1:] == (keys,) and term.tensor.strides[-1] == scores.strides[-1]
    if not along or term.tensor.count != scores.count or seen != p.broadcast(p.shape):
        return None

    quads = divide_up(most(columns), QUAD * _TEAM)
    steps = keys + divide_up(keys, QUAD * _TEAM) * (divide_up(depth, QUAD) + 3)
    small = rows != 1 and most(scores.count) < options.target.attention_from
    if small or quads > _MAX_QUADS or most(steps) > MAX_ITERATIONS or keys == 1 or not least(keys):
        return None
    one, shared = rows == 1, 0
    # The heads that share their keys and values become rows, so that those are loaded once.
    while one and k.rank > 2 and k.compact().shape[-3] == v.compact().shape[-3] == 1:
        k, v, rows, shared = k.select(-3, 0), v.select(-3, 0), rows * batch.pop(), shared + 1
    ranks, key_ranks = (len(batch), shared + 1, 1), (len(batch), 1, 1)
    launch = Launch(
        "attention_one" if one else "attention",
        inputs={
            "q": Operand(q, ranks),
            "k": Operand(k.move(-1, -2), key_ranks),
            "v": Operand(v, key_ranks),
        },
        formulas={
            "score": Formula(scores.shape, ranks, argument=q.dtype, value=score),
            "result": replace(second.formulas["result"], ranks=ranks),
        },
        sizes={"rows": rows, "keys": keys, "depth": depth, "columns": columns},
        work=4 * scores.count * (depth + columns),
        products=scores.count * (depth + columns),
        nodes=first.nodes + softmax.nodes + second.nodes,
    )
    each = max(min(options.target.attention_rows, _MAX_QUADS // quads), 1)
    if one:
        each, launch.group_size = min(each, most(rows)), options.target.group_size
    launch.defines = {"ROWS": each, "QUADS": quads, "ZERO_FOR_NAN": _zeroes_nan(weight)}
    launch.sizes["row_blocks"] = divide_up(rows, each if one else each * launch.group_size // _TEAM)
    launch.groups = math.prod(batch) * launch.sizes["row_blocks"]
    return launch


def fuse_attention(launches: list[Launch], options: Options) -> list[Launch]:
    users = Counter(o.tensor.storage for launch in launches for o, _ in launch.operands())
    # The launches whose one result has one reader.
    sources: dict[Storage, Launch] = {}
    replaced: dict[Launch, Launch | None] = {}
    for launch in launches:
        softmax = sources.get(launch.inputs["x"].tensor.storage) if "x" in launch.inputs else None
        if softmax and softmax.kernel == "softmax" and softmax.formulas["term"].loads:
            first = sources.get(softmax.formulas["term"].loads[0].storage)
            if first and (merged := _merged(first, softmax, launch, options)):
                replaced |= {first: None, softmax: None, launch: merged}
                continue
        match [tensor.storage for tensor in launch.writes()]:
            case [storage] if users[storage] == 2 and not storage.pinned:
                sources[storage] = launch
    return [kept for launch in launches if (kept := replaced.get(launch, launch))]
