"""The UB estimate against the real compiler: it is never too low at the limit, and not far too high."""

from bisect import bisect_left

import pytest
from support import kernel, requests_for

from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.ir import dtypes
from ascend_reduce_lint.toolchain.compiler import Signature
from ascend_reduce_lint.ub.cases import Case
from ascend_reduce_lint.ub.comparing import Comparison
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.settings import ladder_to
from ascend_reduce_lint.ub.targets import target_named

A2, A5 = target_named("910B"), target_named("950")
DTYPES = {"fp32": dtypes.FLOAT32, "bf16": dtypes.BFLOAT16, "i64": dtypes.INT64, "i8": dtypes.INT8}
SIZES = range(8, 65536, 8)  # most are no power of two


def lanes(update, dtype="tl.float32"):
    return f"a = tl.zeros((BLOCK,), {dtype})\nLOOP 0\n    {update}\ntl.store(out_ptr, tl.sum(a))"


def rows(width, term, dtype="tl.float32"):
    return f"""
    r = tl.arange(0, BLOCK)
    a = tl.zeros((BLOCK, {width}), {dtype})
    for start in range(0, n, {width}):
        x = tl.load(x_ptr + r[:, None] * n + start + tl.arange(0, {width})[None, :])
        a += {term}
    tl.store(out_ptr + r, tl.sum(a, 1))
    """


SQUARES = lanes("y = x.to(tl.float32)\n    a += y * y")
STRIDED = lanes("a += tl.load(x_ptr + i * n, mask=i < n, other=0.0)")
TWO_PASSES = """
for row in range(tl.program_id(0), n, 40):
    {start}
    LOOP
        a += {term}
    total = {total}
    LOOP
        tl.store(out_ptr + i, x * total + tl.load(out_ptr + i), mask=i < n)
"""
TOTALS = """
a = tl.zeros((BLOCK,), tl.float32)
b = tl.zeros((BLOCK,), tl.float32)
d = tl.zeros((BLOCK,), tl.float32)
LOOP
    for c in {loop}:
        v = tl.load(x_ptr + c * n + i, mask=i < n, other=0.0)
        if {test}:
            a += v * v
            b += v * n
            d += tl.exp(v)
tl.store(out_ptr, tl.sum(a) * tl.sum(b) * tl.sum(d))
"""
KERNELS = {
    "squares": (SQUARES, "fp32"),
    "squares of bfloat16": (SQUARES, "bf16"),
    "maximum": (lanes("a = tl.maximum(a, x)"), "fp32"),
    "masked term": (lanes("a += tl.where(i < n, tl.exp(x.to(tl.float32)), 0.0)"), "bf16"),
    "sine and cosine": (lanes("a += tl.sin(x) * x + tl.cos(x) * x"), "fp32"),
    "second pass": (TWO_PASSES.format(start="a = tl.zeros((BLOCK,), tl.float32)", term="x", total="tl.sum(a)"), "fp32"),
    "lane numbers after the loop": (lanes("a += x").replace("tl.sum(a)", "tl.sum(a * tl.arange(0, BLOCK))"), "fp32"),
    "totals in an unrolled loop": (TOTALS.format(loop="tl.static_range(3)", test="True"), "fp32"),
    "totals under a branch": (TOTALS.format(loop="range(n)", test="c < start"), "fp32"),
    "labels": (lanes("a += (x != -100).to(tl.int32)", "tl.int32"), "i64"),
    "run-time stride": (STRIDED, "fp32"),
    "rows": (rows(64, "x.to(tl.float32)"), "bf16"),
    "rows of 3": (rows(3, "tl.where(x > 0, x, 0.0)"), "fp32"),
    "a column of bytes": (rows(1, "(x > 0).to(tl.int32)", "tl.int32"), "i8"),
}


def footprint_of(body, target=A2, params=""):
    program = Lint(kernel(body, params), None, Settings()).program
    return Footprint(program.trace(next(iter(program.kernels))), target)


def largest_block(body, dtype, target, double=False):
    footprint, case = footprint_of(body, target), Case(DTYPES[dtype], contiguous=False)
    over = bisect_left(SIZES, True, key=lambda n: footprint.need({"BLOCK": n}, case, double).most > target.ub_bytes)
    return SIZES[over - 1]


def compiled(ascend, body, dtype, target, *blocks):
    types = {"x_ptr": f"*{dtype}", "out_ptr": "*fp32", "n": "i32"}
    launches = [("kernel", Signature(types, {"BLOCK": block})) for block in blocks]
    return list(ascend.compile(requests_for(kernel(body), launches, target.chip)))


@pytest.mark.parametrize(("body", "dtype"), KERNELS.values(), ids=KERNELS)
def test_the_largest_block_estimated_to_fit_does_and_half_as_much_again_does_not(ascend, body, dtype):
    block = largest_block(body, dtype, A2)
    assert [each.status for each in compiled(ascend, body, dtype, A2, block, block * 3 // 2)] == ["ok", "overflow"]


@pytest.mark.parametrize("name", ["squares", "masked term", "second pass", "rows"])
def test_double_buffering_ends_where_it_is_estimated_to(ascend, name):
    block = largest_block(*KERNELS[name], A2, double=True)
    outcomes = compiled(ascend, *KERNELS[name], A2, block, block * 3 // 2)
    assert [each.double_buffered for each in outcomes] == [True, False]


@pytest.mark.parametrize("name", ["squares", "maximum", "labels", "rows"])
def test_the_950_has_room_for_what_is_estimated_to_fit(ascend, name):
    assert compiled(ascend, *KERNELS[name], A5, largest_block(*KERNELS[name], A5))[0].status == "ok"


def test_a_loop_over_programs_doubles_the_transfers_outside_the_kernels_own_loops(ascend):
    copy = "i = {} + tl.arange(0, BLOCK)\ntl.store(out_ptr + i, tl.load(x_ptr + i) + tl.load(out_ptr + i))"
    single, looping = (copy.format(start) for start in ("n", "tl.program_id(0) * BLOCK"))
    block = largest_block(single, "fp32", A2, double=True)
    assert not footprint_of(looping).keeps_double_buffering({"BLOCK": block}, A2.ub_bytes)
    assert [compiled(ascend, body, "fp32", A2, block)[0].double_buffered for body in (single, looping)] == [True, False]


def holds(original, rewrite, block, free=(), params=""):
    footprints = (footprint_of(body, params=params) for body in (original, rewrite))
    return Comparison(*footprints, A2.ub_bytes, double=False).holds(ladder_to({"BLOCK": block}, free))


def summing(term):
    return f"total = 0.0\nLOOP 0\n    total += tl.sum({term})\ntl.store(out_ptr, total)"


def test_a_load_that_is_compared_with_an_integer_may_be_int64():
    assert not holds(summing("(x != -100).to(tl.int32)"), KERNELS["labels"][0], 8192)
    assert holds(summing("(x != 0.5).to(tl.int32)"), lanes("a += (x != 0.5).to(tl.int32)", "tl.int32"), 8192)


def test_a_stride_counts_only_at_sizes_where_the_original_has_room_for_it():
    original = summing("tl.load(x_ptr + i * n, mask=i < n, other=0.0)")
    assert not holds(original, STRIDED, 3072) and holds(original, STRIDED, 8192)
    assert not holds(original, STRIDED, 8192, free=["BLOCK"])


def test_a_flag_that_rules_out_the_original_excuses_only_its_own_setting():
    wide = "if WIDE:\n    tl.store(out_ptr + tl.arange(0, 65536), tl.load(x_ptr + tl.arange(0, 65536)))\n"
    original, rewrite = wide + summing("x * 0.5"), wide + lanes("a += x * 0.5")
    assert holds(original, rewrite, 8192, params="WIDE: tl.constexpr, ")
    assert not holds(original, rewrite, 28672, params="WIDE: tl.constexpr, ")


def test_lanes_that_start_in_an_outer_loop_take_room_from_a_second_pass():
    original = TWO_PASSES.format(start="a = 0.0", term="tl.sum(x)", total="a")
    narrow = "a = tl.zeros((1024,), tl.float32)"
    rewrite = TWO_PASSES.format(start=narrow, term="tl.load(x_ptr + start + tl.arange(0, 1024))", total="tl.sum(a)")
    assert holds(original, rewrite, 16384, free=["BLOCK"]) and not holds(original, rewrite, 32768, free=["BLOCK"])


def test_an_infinite_size_is_not_known():
    assert footprint_of(SQUARES).peak({"BLOCK": float("inf")}) is None


def test_a_size_that_is_not_given_is_not_taken_to_fit():
    footprint = footprint_of(SQUARES)
    assert list(footprint.names) == ["BLOCK"] and footprint.peak({}) is None and not footprint.fits({}, A2.ub_bytes)
