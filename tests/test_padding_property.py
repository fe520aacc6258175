"""ARL101 against the interpreter: where it fires, the padding changes the result for some length and some data."""

import random

import torch
from support import kernel

from ascend_reduce_lint import lint_source
from ascend_reduce_lint.toolchain.loading import execute

LOW, HIGH = '-float("inf")', 'float("inf")'
OTHERS = ["0.0", "0.0", "0.0", "1.0", "-1e9", LOW, LOW, HIGH]
STEPS = [
    *["tl.abs(v)", "v * v", "-v", "v * 0.5", "v + 1.0", "v - s", "v * s", "v * w", "v + w", "v - w", "tl.exp(v)"],
    *["tl.sigmoid(v)", "tl.log(tl.abs(v) + 1.0)", "tl.sqrt(tl.abs(v))", "tl.maximum(v, 0.0)", "tl.minimum(v, w)"],
    *["tl.clamp(v, -2.0, 2.0)", "(v > 0.2).to(tl.float32)", "(v < s).to(tl.float32)", "(v == 0).to(tl.float32)"],
    *["tl.where(v > 0, v, 0.0)", "tl.where(i < n, v, 0.0)", f"tl.where(n > i, v, {LOW})", "v * (i < n)"],
    f"tl.where(i >= n, {HIGH}, v)",
]
# The reduction, the start of its lanes, and their update.
FOLDS = [
    ("tl.sum({})", "0.0", "acc + v"),
    ("tl.sum({})", "0.0", "acc + v"),
    ("tl.max({})", LOW, "tl.where(v > acc, v, acc)"),
    ("tl.min({})", HIGH, "tl.where(v < acc, v, acc)"),
    ("tl.argmax({}, 0)", None, None),
]


def generate(seed):
    rng = random.Random(seed)
    fold, start, update = rng.choice(FOLDS)
    lines = [f"{name} = tl.load(x_ptr + {at} + i, mask=i < n, other={rng.choice(OTHERS)})" for name, at in ("v0", "w8")]
    lines += [f"v = {rng.choice(STEPS)}" for _ in range(rng.randrange(4))]
    if start and rng.random() < 0.4:
        lines = ["i = start + tl.arange(0, BLOCK)", *lines, f"acc = {update}"]
        head = [f"acc = tl.full((BLOCK,), {start}, tl.float32)", "for start in range(0, n, BLOCK):"]
        lines = [*head, *(f"    {line}" for line in lines), f"tl.store(out_ptr, {fold.format('acc')})"]
    else:
        lines = ["i = tl.arange(0, BLOCK)", *lines, f"tl.store(out_ptr, {fold.format('v')})"]
    return kernel("\n".join(lines), "s, ")


def padding_matters(text):
    """A row gives another result in a wider block than in one that it fills."""
    namespace = {}
    execute(text, namespace)
    generator = torch.manual_seed(0)
    for length in (1, 2, 4):
        for x in (-3.0, -0.9, 0.0, 0.4, 1.5):
            for w in (-0.9, 0.4, 1.5):
                for scalar in (1.1, -1.1):
                    data = torch.tensor([x, w]).repeat_interleave(8) * (1 + torch.rand(16, generator=generator) / 9)
                    whole, padded = torch.zeros(1), torch.zeros(1)
                    namespace["kernel"][(1,)](data, whole, length, scalar, BLOCK=length)
                    namespace["kernel"][(1,)](data, padded, length, scalar, BLOCK=8)
                    if not torch.allclose(whole, padded, equal_nan=True):
                        return True
    return False


def test_each_finding_has_a_witness(request, recwarn):
    first, count = request.config.getoption("--seed"), request.config.getoption("--kernels")
    flagged = [seed for seed in range(first, first + count) if lint_source(generate(seed), select=["ARL101"])]
    assert count / 4 < len(flagged) < count
    assert [generate(seed) for seed in flagged if not padding_matters(generate(seed))] == []


def test_the_witness_can_be_missing(recwarn):
    harmless = "i = tl.arange(0, BLOCK)\ntl.store(out_ptr, tl.sum(tl.load(x_ptr + i, mask=i < n, other=0.0)))"
    assert not padding_matters(kernel(harmless, "s, "))
