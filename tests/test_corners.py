"""Inputs at which lanes and blocks would part ways. Each kernel is rewritten, and must keep its value."""

import math

import pytest
from support import IMPORTS, interpret, kernel, requests_for

from ascend_reduce_lint import fix_source

# The linter cannot tell the dtype from this launcher, so the rewritten kernel has to.
RUN = """

def run():
    x, out = [torch.tensor(values).to(dtype) for values, dtype in ({x}, {out})]
    kernel[(1,)](x, out, {n}, BLOCK=4)
    return [out]
"""
NAN, INF = "torch.nan", "torch.inf"
SUM = "total = {}\nLOOP 0\n    total += tl.sum(x)\ntl.store(out_ptr, total)"
MAX = "total = {}\nLOOP float('nan')\n    total = tl.maximum(total, tl.max(x))\ntl.store(out_ptr, total)"
FROM_OUTPUT = "tl.load(out_ptr)"
BY_DTYPE = "-float('inf') if x_ptr.dtype.element_ty.is_floating() else -(2**31)"
CORNERS = {
    "integers that cancel, into a float": (SUM.format("0.0"), "[2**25 + 1, -(2**25)] * 4", "int32", "float32", 8, 4),
    "int64 data": (SUM.format("tl.zeros((), tl.int64)"), "[2**30] * 8", "int64", "int64", 8, 2**33),
    "a NaN start and no trip": (MAX.format(FROM_OUTPUT), "[1.0] * 8", "float32", "float32", 0, math.nan),
    "a NaN start and only NaN": (MAX.format(FROM_OUTPUT), f"[{NAN}] * 8", "float32", "float32", 8, math.nan),
    "a NaN start and -inf": (MAX.format(FROM_OUTPUT), f"[{NAN}, -{INF}] * 4", "float32", "float32", 8, -math.inf),
    "a NaN start and a number": (MAX.format(FROM_OUTPUT), f"[{NAN}] * 7 + [-2]", "float32", "float32", 8, -2),
    "integers beside a start that follows them": (
        MAX.format(BY_DTYPE).replace("float('nan')", "0"),
        *("[2**25 + 1, 7] * 4", "int32", "int32", 8, 2**25 + 1),
    ),
}


@pytest.mark.parametrize("name", CORNERS)
def test_a_corner_keeps_its_value(name, ascend):
    body, values, data, total, n, expected = CORNERS[name]
    start = NAN if "float" in total else "0"
    text = kernel(body, after=RUN.format(x=f"({values}, torch.{data})", out=f"([{start}], torch.{total})", n=n))
    result = fix_source(text, select=["ARL001", "ARL002"])
    assert result.fixed
    for version in (text, result.text):
        observed = interpret(version, as_compiled=True)
        assert observed.outputs[0].item() == pytest.approx(expected, abs=0, rel=0, nan_ok=True)
    assert [each.status for each in ascend.compile(requests_for(result.text, observed.launches))] == ["ok"]


def test_blocks_of_int32_still_wrap_before_they_reach_an_int64_total():
    """The interpreter raises on a sum that wraps, so this counts the blocks' sums."""
    run = RUN.format(x="([7] * 8, torch.int32)", out="([0], torch.int64)", n=8)
    text = kernel(SUM.format("tl.zeros((), tl.int64)"), after=run)
    result = fix_source(text)
    assert result.fixed and interpret(result.text).reductions == interpret(text).reductions == 2


def test_an_argument_that_is_none_takes_the_other_branch(ascend):
    body = "total = 0.0\nLOOP\n    part = tl.sum(x)\n    if w:\n        part = tl.sum(x * x)\n    total += part\n"
    run = RUN.format(x="([3] * 8, torch.float32)", out="([0], torch.float32)", n="8, None")
    result = fix_source(kernel(body + "tl.store(out_ptr, total)", "w, ", after=run))
    observed = interpret(result.text)
    assert observed.outputs[0].item() == 24 and observed.reductions == 1
    assert [each.status for each in ascend.compile(requests_for(result.text, observed.launches))] == ["ok"]


def test_a_load_in_both_arms_of_a_flag_is_guarded_whatever_the_flag():
    body = "total = 0.0\nfor start in range(0, n, BLOCK):\n    cols = start + tl.arange(0, BLOCK)\n"
    body += "    if EVEN:\n        x = tl.load(x_ptr + cols)\n"
    body += "    else:\n        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)\n"
    body += "    total += tl.sum(x)\ntl.store(out_ptr, total)"
    for n, even in ((8, True), (7, False)):
        run = RUN.format(x="([3] * 8, torch.float32)", out="([0], torch.float32)", n=f"{n}, {even}")
        observed = interpret(fix_source(kernel(body, "EVEN: tl.constexpr, ", after=run)).text)
        assert observed.outputs[0].item() == 3 * n and observed.reductions == 1


def test_a_propagate_nan_that_a_constexpr_chooses_is_refused():
    update = "total = tl.maximum(total, tl.max(x, propagate_nan=MODE), propagate_nan=MODE)"
    text = kernel(f"total = 0.0\nLOOP\n    {update}\ntl.store(out_ptr, total)", "MODE: tl.constexpr, ")
    assert [finding.fix for finding in fix_source(text, select=["ARL002"]).remaining] == [None]


CALLER = """

@triton.jit
def outer(x_ptr, out_ptr, n):
    kernel(x_ptr + tl.arange(0, 2)[:, None] * 8, out_ptr, n, 4)


def run():
    out = torch.zeros(1)
    outer[(1,)](torch.arange(16.0), out, 8)
    return [out]
"""


def test_a_helper_that_another_file_passes_tiles_to(ascend):
    result = fix_source(kernel(SUM.format("0.0")))
    assert result.fixed and result.text.startswith(IMPORTS)
    observed = interpret(result.text + CALLER)
    assert observed.outputs[0].item() == sum(range(16))
    assert [each.status for each in ascend.compile(requests_for(result.text + CALLER, observed.launches))] == ["ok"]


def test_a_helper_whose_arguments_are_none_or_text(ascend):
    body = "total = 0.0\nfor k in range(n):\n"
    body += "    x = tl.load(x_ptr + tl.arange(0, BLOCK), mask, eviction_policy=policy)\n"
    result = fix_source(
        kernel(body + "    total += tl.sum(x)\ntl.store(out_ptr, total)", "mask, policy, "), unsafe_fixes=True
    )
    caller = CALLER.replace(
        "x_ptr + tl.arange(0, 2)[:, None] * 8, out_ptr, n,", "x_ptr, out_ptr, n, None, 'evict_last',"
    )
    observed = interpret(result.text + caller)
    assert observed.outputs[0].item() == 8 * sum(range(4)) and observed.reductions == 1
    assert [each.status for each in ascend.compile(requests_for(result.text + caller, observed.launches))] == ["ok"]
