"""ARL101, ARL102 and ARL201, which report bugs and fix nothing."""

import pytest
from support import kernel, launched, requests_for

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.toolchain.compiler import Signature

LOW = '-float("inf")'


def codes(text, select="ARL1", **options):
    return [finding.code for finding in lint_source(text, select=[select], **options)]


def reducing(reduction, other="0.0"):
    return kernel(f"mean = tl.load(out_ptr)\nLOOP {other}\n    tl.store(out_ptr + start, {reduction})")


def lanes(start, update, reduction, other="0.0"):
    return kernel(f"acc = {start}\nLOOP {other}\n    {update}\ntl.store(out_ptr, {reduction})")


def tile(mask, axis):
    load = f"tl.load(x_ptr + rows[:, None] * n + cols[None, :], mask={mask}, other=0.0)"
    setup = "rows = tl.arange(0, 8) + k\n    cols = tl.arange(0, BLOCK)"
    return kernel(f"for k in range(n):\n    {setup}\n    tl.store(out_ptr, tl.max({load}, axis={axis}))")


ZEROS = "tl.zeros((BLOCK,), tl.float32)"
TIMES = "\n@triton.jit\ndef times(a, b):\n    return a * b\n"


@pytest.mark.parametrize(
    "text",
    [
        reducing("tl.max(x)"),
        reducing("tl.max(x)").replace(", other=0.0", ""),
        reducing("tl.min(tl.abs(x))"),
        reducing("tl.argmax(x, 0)"),
        reducing("tl.sum(x)", "1.0"),
        reducing("tl.sum((x - mean) * (x - mean))"),
        reducing("tl.sum((x.to(tl.float32) - mean) ** 2)"),
        reducing("tl.sum(tl.exp(x - mean))"),
        reducing("tl.sum(tl.exp(x))"),
        reducing("tl.reduce(x, 0, times)") + TIMES,
        reducing("tl.max(tl.where(i < n, x, 0.0))", LOW),
        lanes(ZEROS, "acc += tl.exp(x - n)", "tl.sum(acc)"),
        lanes(f"tl.full((BLOCK,), {LOW}, tl.float32)", "acc = tl.where(x > acc, x, acc)", "tl.max(acc)"),
        tile("cols[None, :] < n", 1),
        tile("(rows < n)[:, None] & (cols < n)[None, :]", 0),
    ],
)
def test_padding_that_changes_the_result(text):
    (finding,) = lint_source(text, select=["ARL1"])
    assert (finding.code, finding.fix) == ("ARL101", None)
    assert "other=" in finding.help or "tl.where(" in finding.help


@pytest.mark.parametrize(
    "text",
    [
        reducing("tl.sum(x * x)"),
        reducing("tl.max(x)", LOW),
        reducing("tl.max(x)", "-1e9"),
        reducing("tl.max(x)", "n"),
        reducing("tl.max(tl.abs(x))"),
        reducing("tl.max(x * x * mean)"),
        reducing("tl.sum(x * (x - mean))"),
        reducing("tl.sum(tl.exp(x - mean))", LOW),
        reducing("tl.sum(tl.exp(x - mean))", "-1e9"),
        reducing("tl.sum(tl.where(i < n, x - mean, 0.0))"),
        reducing("tl.sum(tl.where(n > i, x - mean, 0.0))"),
        reducing("tl.sum((x - mean) * (i < n))"),
        reducing("tl.sum((x - mean) * tl.load(out_ptr + i))"),
        reducing("tl.reduce(x, 0, times)", "1.0") + TIMES,
        kernel("m = 0.0\nLOOP\n    m = tl.maximum(m, tl.max(x))\ntl.store(out_ptr, m)"),
        lanes(ZEROS, "acc = tl.maximum(acc, tl.abs(x))", "tl.max(acc)"),
        lanes("tl.full((BLOCK,), 1.0, tl.float32)", "acc += x", "acc"),
        lanes("tl.full((BLOCK,), 1e-6, tl.float32)", "acc = tl.maximum(acc, x)", "tl.max(acc)", LOW),
        lanes(f"{ZEROS} + tl.load(out_ptr) / BLOCK", "acc += x", "tl.sum(acc)"),
        tile("rows[:, None] < n", 1),
    ],
)
def test_padding_and_starts_that_do_no_harm(text):
    assert codes(text) == codes(fix_source(text).text) == []


@pytest.mark.parametrize(
    "text",
    [
        lanes(ZEROS, "acc *= x", "tl.reduce(acc, 0, times)", "1.0") + TIMES,
        lanes(ZEROS, "acc = tl.maximum(acc, x)", "tl.max(acc)", LOW),
        lanes(ZEROS, "acc = tl.where(x < acc, x, acc)", "tl.min(acc)", 'float("inf")'),
        lanes(ZEROS, "y = tl.abs(x)\n    acc = tl.where(acc < y, acc, y)", "tl.min(acc)", 'float("inf")'),
        lanes(f"tl.full((BLOCK,), {LOW}, tl.float32)", "acc = tl.minimum(acc, x)", "tl.min(acc)", 'float("inf")'),
        lanes(f"{ZEROS} + tl.load(out_ptr)", "acc += x", "tl.sum(acc)"),
        lanes("tl.full((BLOCK,), 0.5, tl.float32)", "acc += x", "tl.sum(acc / n)"),
    ],
)
def test_a_start_that_corrupts_the_result(text):
    assert codes(text) == ["ARL102"]
    assert fix_source(text).text == text


WIDE = f"acc = {ZEROS}\nLOOP\n    acc += x\ntl.store(out_ptr, tl.sum(acc))"

ROW = "i = tl.arange(0, BLOCK)\nx = tl.load(x_ptr + i).to(tl.float32)\n"
UNROLLED = "for k in tl.static_range(3):\n    x = tl.load(x_ptr + k * BLOCK + tl.arange(0, BLOCK))"


def test_overflow_says_what_would_fit():
    (finding,) = lint_source(launched(65536, WIDE))
    assert finding.code == "ARL201" and "BLOCK=16384 would fit" in finding.message
    assert codes(launched("min(x.numel(), 65536)", WIDE), "ARL2") == []
    assert codes(kernel(WIDE), "ARL2", assume={"BLOCK": 65536}) == ["ARL201"]


@pytest.mark.parametrize(("target", "chip"), [("910B", "Ascend910B3"), ("950", "Ascend950PR_9579")])
@pytest.mark.parametrize(
    "body",
    [
        WIDE,
        "LOOP\n    tl.store(out_ptr + start, tl.max(x))",
        "LOOP\n    tl.store(out_ptr + start, tl.sum(x.to(tl.float32)))",
        "LOOP\n    tl.store(out_ptr + start, tl.sum(x))",
        ROW + "tl.store(out_ptr + i, x * tl.rsqrt(tl.sum(x * x) / n))",
        ROW + "tl.store(out_ptr + i, x - tl.log(tl.sum(tl.exp(x))))",
        WIDE.replace("LOOP", UNROLLED),
    ],
)
def test_the_compiler_refuses_the_smallest_kernel_that_overflow_flags(body, target, chip, ascend):
    size = next(size for size in range(4096, 2**19, 4096) if codes(launched(size, body), "ARL2", target=target))
    launches = [
        ("kernel", Signature({"x_ptr": f"*{dtype}", "out_ptr": "*fp32", "n": "i32"}, {"BLOCK": size}))
        for dtype in ("fp32", "fp16", "i8")
    ]
    assert {compiled.status for compiled in ascend.compile(requests_for(kernel(body), launches, chip))} == {"overflow"}


def test_a_start_that_suits_one_accumulator_is_still_judged_for_another():
    body = f"a = {ZEROS}\nb = a\nLOOP {LOW}\n    a += tl.where(i < n, x, 0.0)\n    b = tl.maximum(b, x)\n"
    assert codes(kernel(f"{body}tl.store(out_ptr, tl.sum(a) * tl.max(b))")) == ["ARL102"]
