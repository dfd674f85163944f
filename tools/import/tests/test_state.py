# SPDX-License-Identifier: MIT
"""Small decoders whose caches stay on the device. ONNX Runtime is handed its own back."""

import re

import numpy as np
import onnx
import onnx.parser
import pytest
from harness import TOLERANCE, device_options, import_model, mismatch, run_in_turn
from weir_import.device import Run
from weir_import.options import Options
from weir_import.oracle import Oracle

WORDS, WIDTH, ROOM = 90, 64, 40
RANDOM = np.random.default_rng(0)
ANGLES = RANDOM.uniform(0, 6, (ROOM + 9, 8)).astype("f4")
HEAD = "logits = MatMul(n, last)"
# Four heads of 16 features, as ONNX Runtime GenAI's builder writes them.
GROUPED = """
    e = com.microsoft.GatherBlockQuantized<bits = 4, block_size = 32>(table, input_ids, s)
    qkv = com.microsoft.MatMulNBits<K = 64, N = 128, block_size = 32, accuracy_level = 4>
        (e, wide, wide_s)
    count = ReduceSum<keepdims = 0>(attention_mask, one) less = Sub(count, one)
    ends = Cast<to = 6>(less)
    shape = Shape(attention_mask) length = Gather(shape, second) total = Cast<to = 6>(length)
    a, present_key, present_value = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2, do_rotary = 1, local_window_size = {window}>
        (qkv, , , past_key, past_value, ends, total, cosines, sines)
    o = MatMul(a, wo) n = Add(o, e)
    logits = com.microsoft.MatMulNBits<K = 64, N = 90, block_size = 32>(n, q, s)"""
MULTI_HEAD = f"""
    e = Gather(words, input_ids) q0 = MatMul(e, wq) k0 = MatMul(e, wo)
    q1 = com.microsoft.RotaryEmbedding(q0, position_ids, cosines, sines)
    k1 = com.microsoft.RotaryEmbedding(k0, position_ids, cosines, sines)
    mask = Cast<to = 6>(attention_mask)
    n, present_key, present_value = com.microsoft.MultiHeadAttention
        <num_heads = 4, unidirectional = 1>(q1, k1, e, , mask, , past_key, past_value)
    {HEAD}"""
# As optimum writes them.
SPELT_OUT = f"""
    e = Gather(words, input_ids) u = Unsqueeze(attention_mask, middle) seen = Cast<to = 9>(u)
    p = Pow(e, square) m = ReduceMean(p, back) d = Add(m, small) r = Sqrt(d) i = Div(unit, r)
    x = Mul(e, i)
    q0 = MatMul(x, wq) q1 = Reshape(q0, heads) q2 = Transpose<perm = [0, 2, 1, 3]>(q1)
    kv0 = MatMul(x, wo) kv1 = Reshape(kv0, heads) kv = Transpose<perm = [0, 2, 1, 3]>(kv1)
    k, v = Split<axis = 1, num_outputs = 2>(kv)
    present_key = Concat<axis = 2>(past_key, k) present_value = Concat<axis = 2>(past_value, v)
    batch = Shape<end = 1>(q2) rest = Shape<start = 2>(present_key)
    to = Concat<axis = 0>(batch, four, rest)
    k1 = Unsqueeze(present_key, two) k2 = Expand(k1, twice) k3 = Reshape(k2, to)
    v1 = Unsqueeze(present_value, two) v2 = Expand(v1, twice) v3 = Reshape(v2, to)
    t = Transpose<perm = [0, 1, 3, 2]>(k3) c = Mul(t, root) scores = MatMul(q2, c)
    kept = Where(seen, scores, never)
    w = Softmax(kept) a = MatMul(w, v3) j = Transpose<perm = [0, 2, 1, 3]>(a) n = Reshape(j, joined)
    {HEAD}"""


def floats(*shape):
    return RANDOM.standard_normal(shape, "f4") / np.float32(4)


TABLE, NIBBLES = floats(WORDS, WIDTH), RANDOM.integers(0, 256, (WORDS, 2, 16), "u1")
CONSTANTS = {
    **{"words": TABLE, "last": TABLE.T, "wq": floats(WIDTH, WIDTH), "wo": floats(WIDTH, WIDTH)},
    **{"q": NIBBLES, "table": NIBBLES.reshape(WORDS, -1), "s": floats(WORDS, 2)},
    **{"wide": RANDOM.integers(0, 256, (128, 2, 16), "u1"), "wide_s": floats(128, 2) / 8},
    **{"cosines": np.cos(ANGLES), "sines": np.sin(ANGLES)},
    **{"second": 1, "one": [1], "two": [2], "four": [4], "back": [-1], "middle": [1, 2]},
    **{"heads": [0, 0, 4, 16], "twice": [2, 1, 1], "joined": [0, 0, WIDTH]},
    **{n: np.float32(v) for n, v in {"square": 2, "small": 0.1, "unit": 1, "root": 0.25}.items()},
    "never": np.float32(-np.inf),
}


def decoder(text, heads=2, size="16"):
    cache = f"float[batch, {heads}, past_sequence_length, {size}]"
    places = ", int64[batch, tokens] position_ids" * ("position_ids" in text)
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> decoder
        (int64[batch, tokens] input_ids, int64[batch, total_sequence_length] attention_mask,
            {cache} past_key, {cache} past_value{places})
        => (float[batch, tokens, {WORDS}] logits, float[?, ?, ?, ?] present_key,
            float[?, ?, ?, ?] present_value) {{ {text} }}"""
    )
    for name in sorted(CONSTANTS.keys() & re.findall(r"\w+", text)):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.array(CONSTANTS[name]), name)
        )
    return model


def conversation(model, lengths, counts):
    """Prompts of these @lengths, and then @counts of tokens. Gives each run and its logits."""
    oracle, batch, random = Oracle(model), len(lengths), np.random.default_rng(1)
    names = {value.name for value in model.graph.input}
    heads = model.graph.input[2].type.tensor_type.shape.dim[1].dim_value
    found = dict.fromkeys(("present_key", "present_value"), np.zeros((batch, heads, 0, 16), "f4"))
    mask = np.zeros((batch, 0), "i8")
    for new in np.arange(max(lengths)) < np.c_[lengths], *(np.ones((batch, n)) for n in counts):
        mask = np.hstack([mask, new.astype("i8")])
        inputs = {
            "input_ids": random.integers(0, WORDS, new.shape),
            "attention_mask": mask,
            "position_ids": mask.cumsum(1)[:, -new.shape[1] :] - 1,
        }
        inputs = {name: values for name, values in inputs.items() if name in names}
        found = oracle.run(inputs | {f"past_{n}": found[f"present_{n}"] for n in ("key", "value")})
        yield Run(inputs), found["logits"], new.astype(bool)


def check_decoder(model, options, batch, *conversations):
    """They follow one another on one instance, whose state is never cleared."""
    shapes = {"batch": (batch,), "tokens": (range(1, ROOM + 1),)}
    plan, _ = import_model(model, options, shapes=shapes)
    turns = [turn for each in conversations for turn in conversation(model, *each)]
    results = run_in_turn(plan, [run for run, _, _ in turns])
    for number, ((_, expected, real), actual) in enumerate(zip(turns, results, strict=True)):
        problem = mismatch(actual["logits"][real], expected[real], 5 * TOLERANCE)
        assert not problem, f"run {number}: {problem}"
    return plan


def steps(plan):
    return [variant["steps"] for variant in plan.entries["main"]["variants"]]


DECODERS = {
    "grouped": decoder(GROUPED.format(window=-1), size="head_size"),
    "multi-head": decoder(MULTI_HEAD, heads=4),
    "spelt out": decoder(SPELT_OUT),
}


@pytest.mark.parametrize("fitted", [False, True], ids=["default", "fitted"])
@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder(name, fitted):
    model, options = DECODERS[name], device_options() if fitted else Options()
    plan = check_decoder(model, options, range(1, 2), ([33], [1, 5, 1]), ([1], [1, 2]))
    one, many = steps(plan)
    kinds = {step.get("kernel", "").rpartition("_")[0] for step in one}
    assert {"matvec", "attention_one"} <= kinds
    assert not {"matmul", "softmax"} & kinds
    assert fitted or any(step.get("kernel", "").startswith("attention") for step in many)

    # Nothing but a kernel that appends or attends touches a cache.
    copied = {
        step[end]["buffer"] for step in one + many if "copy" in step for end in ("copy", "to")
    }
    assert not copied & {"past_key", "past_value"}
    for cache in "past_key", "past_value":
        users = [s for s in one if any(each["buffer"] == cache for each in s.get("bind", []))]
        assert len(users) == 2
        assert users[1]["kernel"].startswith("attention_one")

    tied = {"last", "table"}
    given = sum(
        CONSTANTS[t.name].nbytes
        for t in model.graph.initializer
        if t.dims[1:] and t.name not in tied
    )
    assert sum(map(len, plan.weights.values())) < given + 2048  # for padding


@pytest.mark.parametrize("name", DECODERS)
def test_a_batch_of_padded_prompts(name):
    check_decoder(DECODERS[name], Options(), range(1, 4), ([7, 2, 5], [1, 1]), ([3, 4], [1]))


def test_a_sliding_window():
    check_decoder(decoder(GROUPED.format(window=5)), Options(), range(1, 2), ([9], [1, 7, 1]))


SHAPES = "--shape=batch=1..2", f"--shape=tokens=1..{ROOM}"


@pytest.mark.parametrize(
    "ending",
    [
        HEAD,
        "l = MatMul(n, last) b = Mul(l, root) logits = Tanh(b)",
        "l = MatMul(n, last) logits = CumSum(l, second)",
        """yes = Constant<value = bool {1}>() logits = If(yes) <
            then_branch = a () => (float[?, ?, ?] l) { l = MatMul(n, last) },
            else_branch = b () => (float[?, ?, ?] l2) { l2 = Neg(n) }>""",
    ],
    ids=["product", "capped", "across positions", "branch"],
)
def test_the_last_logits_and_the_next_token(bench, ending):
    model = decoder(SPELT_OUT.replace(HEAD, ending))
    onnx.save(model, bench.model)
    plan = bench.plan(*SHAPES, "--last-logits", "--next-token", "--verify")
    ((run, logits, _),) = conversation(model, [6, 6], [])
    last = logits[:, -1:]
    bench.compare(run.inputs, expected={"logits": last, "next_token": last.argmax(-1)})
    # The last layer sees one position, unless what follows it needs them all.
    many = plan["entries"]["main"]["variants"][-1]["steps"]
    *_, product = (step for step in many if step.get("kernel", "").startswith("mat"))
    assert ("tokens" in str(product["groups"])) == ("CumSum" in ending)


def test_the_next_token_alone(bench):
    onnx.save(DECODERS["grouped"], bench.model)
    plan = bench.plan(*SHAPES, "--next-token", "--verify")
    assert plan["entries"]["main"]["outputs"] == ["next_token"]


def test_a_head_needs_logits(bench):
    bench.build("(float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }")
    assert "--next-token needs an output called 'logits'" in bench.refusal("--next-token")
    bench.build("(float[2, 3] x) => (float[2, 3] logits) { logits = Neg(x) }")
    assert "and not [batch, position, token]" in bench.refusal("--last-logits")
