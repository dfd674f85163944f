# SPDX-License-Identifier: MIT
"""What exporters compute from shapes. It is folded where they are fixed; see test_varying.py."""

from table import const, f32, graph, i64

END = 2**63 - 1
ROWS = "s = Shape(x) n = Gather(s, zero) "
SIDES = "s = Shape<start = 2>(x) head = Shape<end = 2>(x) "

CASES = [
    graph(
        "s = Shape<end = 2>(x) t = Concat<axis = 0>(s, tail) r = Reshape(x, t) "
        "h = Transpose<perm = [0, 2, 1, 3]>(r) k = Transpose<perm = [0, 2, 3, 1]>(r) "
        "p = MatMul(h, k) w = Softmax(p) m = MatMul(w, h) b = Transpose<perm = [0, 2, 1, 3]>(m) "
        "u = Concat<axis = 0>(s, rest) y = Reshape(b, u)",
        x=f32(2, 7, 12),
        tail=[3, 4],
        rest=[-1],
    ),
    graph(
        ROWS + "r = Range(zero, n, one) c = Unsqueeze(r, axes) m = LessOrEqual(r, c) "
        "y = Where(m, x, low)",
        x=f32(6, 6),
        zero=0,
        one=1,
        axes=[1],
        low=-9.0,
    ),
    graph(ROWS + "y = Range(n, two, down)", x=f32(11, 1), zero=0, two=2, down=-3),
    graph(ROWS + "f = Cast<to = 1>(n) y = Range(a, f, b)", x=f32(7), zero=0, a=1.0, b=2.0),
    graph(ROWS + "f = Cast<to = 1>(n) r = Sqrt(f) y = Div(x, r)", x=f32(7, 3), zero=0),
    graph(
        "n = Shape<end = 1>(x) p = Slice(table, zero, n) y = Add(x, p)",
        x=f32(7, 5),
        table=const(f32(20, 5)),
        zero=[0],
    ),
    graph(
        "n = Shape<end = 1>(x) m = Neg(n) p = Slice(table, m, end) y = Add(x, p)",
        x=f32(7, 5),
        table=const(f32(20, 5)),
        end=[END],
    ),
    graph(ROWS + "last = Sub(n, one) y = Gather(x, last)", x=f32(7, 5), zero=0, one=1),
    graph(
        "n = Shape<end = 1>(x) m = Sub(n, k) y = Slice(x, m, end)", x=f32(7, 2), k=[5], end=[END]
    ),
    graph("y = Gather(x, ends)", x=f32(7, 5), ends=[0, -1]),
    graph(
        "s = Shape(x) t = Concat<axis = 0>(keep, s) e = Equal(t, keep) w = Where(e, one, t) "
        "y = Expand(z, w)",
        x=f32(7, 3),
        z=i64(2, 1, 1),
        keep=[-1],
        one=1,
    ),
    graph("s = Shape(x) c = ConstantOfShape(s) y = Concat<axis = 1>(c, x, c)", x=f32(3, 7)),
    graph("s = Shape(x) n = ReduceProd(s) y = Reshape(x, n)", x=f32(3, 7, 2)),
    graph("s = Shape(x) m = Mod(s, k) d = Div(s, j) y = Sub(m, d)", x=f32(9, 14), k=-4, j=-3),
    graph("s = Shape(x) n = Min(s, k) y, i = TopK(x, n)", x=f32(37), k=[20]),
    graph(
        "n = Shape<end = 1>(x) h = Div(n, two) r = Sub(n, h) t = Concat<axis = 0>(h, r) "
        "z, y = Split(x, t)",
        "z y",
        x=f32(7, 3),
        two=2,
    ),
    graph(
        "n = Shape(x) d = Sub(n, four) m = Max(d, zero) p = Concat<axis = 0>(m, n) y = Pad(x, p)",
        x=f32(7),
        four=[4],
        zero=[0],
    ),
    graph("n = Shape(z) y = Tile(x, n)", x=f32(3, 5), z=f32(2, 4)),
    graph(ROWS + "y = OneHot(i, n, v)", x=f32(7), i=i64(3, within=(0, 0)), zero=0, v=[0.0, 1.0]),
    graph(
        SIDES + "f = Cast<to = 1>(s) m = Mul(f, by) l = Floor(m) i = Cast<to = 7>(l) "
        't = Concat<axis = 0>(head, i) y = Resize<mode = "linear">(x, , , t)',
        x=f32(1, 3, 7, 9),
        by=1.5,
    ),
    graph(
        SIDES + "f = Cast<to = 1>(s) m = Div(f, by) l = Ceil(m) i = Cast<to = 7>(l) "
        't = Concat<axis = 0>(head, i) y = Resize<mode = "linear", antialias = 1>(x, , , t)',
        x=f32(1, 3, 10, 14),
        by=3.0,
    ),
    graph(
        "p = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(x) s = Shape(x) "
        'r = Resize<mode = "linear">(p, , , s) y = Concat<axis = 1>(r, x)',
        x=f32(1, 3, 7, 10),
    ),
    graph(
        "s = Shape(x) d = Mul(s, by) y = Resize<coordinate_transformation_mode = "
        '"asymmetric", nearest_mode = "floor">(x, , , d)',
        x=f32(1, 2, 5, 6),
        by=[1, 1, 3, 7],
    ),
]
