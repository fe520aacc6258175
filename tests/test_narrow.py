"""ARL103."""

import pytest
from support import kernel

from ascend_reduce_lint import lint_source

HALF = "h = tl.load(x_ptr + tl.arange(0, BLOCK)).to(tl.float16)\n"


def kept(update, dtype="tl.float16", result="acc", after=""):
    body = f"acc = tl.zeros((BLOCK,), dtype={dtype})\nLOOP\n    {update}\n"
    return kernel(f"{body}tl.store(out_ptr + tl.arange(0, BLOCK), {result})", after=after)


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        (kept("acc += x"), "acc = tl.zeros((BLOCK,), dtype=tl.float32)"),
        (kept("acc = (acc + x).to(tl.bfloat16)", "tl.bfloat16"), "dtype=tl.float32"),
        (kept("acc = acc * 0.5 + x", result="tl.sum(acc)"), "dtype=tl.float32"),
        (kept("acc += x", "x_ptr.dtype.element_ty", "tl.sum(acc.to(tl.float32))"), "dtype=tl.float32"),
        (kernel("LOOP\n    tl.store(out_ptr + start, (tl.sum(x) / n).to(tl.float32))"), "tl.sum(x.to(tl.float32))"),
        (kept("acc *= x"), "dtype=tl.float32"),
        (kernel("LOOP\n    tl.store(out_ptr + start, tl.sum(x * x).to(tl.float32))"), "tl.sum(x.to(tl.float32) * x)"),
        (kernel(HALF + "tl.store(out_ptr, tl.sum(h).to(tl.float32))"), "tl.sum(h.to(tl.float32))"),
        (kernel(HALF + "tl.store(out_ptr, (h * h * 0.5).sum())"), "to(tl.float32)"),
        (kernel(HALF + "tl.store(out_ptr, tl.sum(tl.abs(h), axis=0))"), "tl.abs(h).to(tl.float32), axis=0"),
    ],
)
def test_a_total_in_16_bits(text, repair):
    (finding,) = lint_source(text, select=["ARL103"])
    assert repair in finding.help and finding.fix is None


@pytest.mark.parametrize(
    "text",
    [
        kept("acc += x.to(tl.float16)", "tl.float32"),
        kept("acc += x.to(tl.float16)", "x_ptr.dtype.element_ty"),
        kept("acc = tl.maximum(acc, x)"),
        kept("acc = x.to(tl.float16)"),
        kernel("LOOP 0\n    tl.store(out_ptr + start, tl.sum(x).to(tl.float32))"),
        kernel("LOOP\n    tl.store(out_ptr + start, tl.sum(x * x))"),
        kept("acc += tl.where(i == n, x, 0.0)"),
        kept("acc += x", after="\ndef run(x, n):\n    kernel[(1,)](x, x, n, triton.next_power_of_2(n))\n"),
        kernel(HALF + "tl.store(out_ptr, tl.max(h))"),
        kernel(HALF + "tl.store(out_ptr, tl.sum(h, dtype=tl.float32))"),
        kernel(HALF + "tl.store(out_ptr, tl.sum(h.to(tl.float32)).to(tl.float16))"),
        kernel(HALF + "tl.store(out_ptr, tl.sum((h > 0).to(tl.int32)))"),
        kernel(HALF + "tl.store(out_ptr, tl.sum(tl.where(tl.arange(0, BLOCK) == n, h, 0.0)))"),
    ],
)
def test_what_does_not_round(text):
    assert lint_source(text, select=["ARL103"]) == []
