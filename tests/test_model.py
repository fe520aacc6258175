"""The time model, through `estimate`."""

import statistics

import pytest
import torch
import triton
import triton.language as tl
from support import FIXED_SUM, SUM, kernel, requests_for

from ascend_reduce_lint import estimate
from ascend_reduce_lint.toolchain.compiler import Signature
from ascend_reduce_lint.toolchain.listing import Instruction
from ascend_reduce_lint.toolchain.loading import execute
from ascend_reduce_lint.toolchain.model import chip, replay, scalars
from ascend_reduce_lint.toolchain.model.launch import Bound, modelled
from benchmarks import published_times

pytestmark = pytest.mark.usefixtures("ascend")
X = torch.empty(2**31, device="meta")
ROWS = "x_ptr += tl.program_id(0) * n\n"
ROW_SUM = ROWS + "total = 0.0\nLOOP\n    total += tl.sum(x)\ntl.store(out_ptr + tl.program_id(0), total)"
SCALE = tl.constexpr(2.0)


def model(text, n, programs=1, block=4096, target="910B", **options):
    names = {"__name__": "case"}
    execute(text if text.startswith("import") else kernel(text), names)
    return estimate(names["kernel"], (programs,), target=target)(X, X, n, block, **options)


def test_it_agrees_with_published_times():
    errors, regret = published_times.score(published_times.pairs())
    assert statistics.median(errors) <= 0.10 and regret <= 0.15


def test_deferring_overlaps_loads_with_arithmetic_unless_the_loop_runs_once():
    before, after = model(SUM, 2**20), model(FIXED_SUM, 2**20)
    assert (before.bound, after.bound) == (Bound.WAITS, Bound.LOAD) and before.microseconds > 1.3 * after.microseconds
    load = 256 * chip.transfer_cycles(4096 * 4, chip.LOAD_RATES) / chip.CYCLES_PER_MICROSECOND
    assert after.core_microseconds == pytest.approx(load, rel=0.01)
    assert model(SUM, 4096).core_microseconds < model(FIXED_SUM, 4096).core_microseconds
    assert model(FIXED_SUM, 2**20, multibuffer=False).microseconds > 1.3 * after.microseconds
    assert "modelled" in str(after)


def test_cores_waves_and_bandwidth():
    one, full, two_waves = (model(ROW_SUM, 2**16, programs) for programs in (1, 40, 41))
    assert (full.cores, full.waves, two_waves.waves) == (40, 1, 2)
    assert full.microseconds - one.microseconds == pytest.approx(39 * chip.DISPATCH_MICROSECONDS, rel=0.01)
    assert two_waves.core_microseconds == pytest.approx(2 * one.core_microseconds, rel=0.03)
    assert model(ROW_SUM, 2**16, 48, target="Ascend910B1").waves == 1
    assert model(ROW_SUM, 64, 40).bound is Bound.LAUNCH
    streamed = model(ROW_SUM, 2**16, 4096)
    assert streamed.bound is Bound.HBM
    assert streamed.microseconds == pytest.approx((2**30 - chip.L2_BYTES) / chip.HBM_BYTES_PER_MICROSECOND, rel=0.01)
    # The same row, read by every program, stays in L2.
    assert model(ROW_SUM.replace(ROWS, ""), 2**16, 4096).bound is Bound.WAITS


@pytest.mark.parametrize(
    "body",
    [
        ROW_SUM,
        "n = n // 64 * (tl.program_id(0) + 1)\n" + ROW_SUM,
        "p = x_ptr + tl.arange(0, BLOCK)\nleft = n\nfor _ in range(tl.cdiv(n, BLOCK)):\n"
        "    tl.store(p, tl.load(p, tl.arange(0, BLOCK) < left) * 2, tl.arange(0, BLOCK) < left)\n"
        "    p += BLOCK\n    left -= BLOCK",
    ],
    ids=["ragged", "triangular", "bumped"],
)
def test_sampling_trips_gives_what_replaying_them_all_does(body, monkeypatch):
    sampled = model(body, 100_001, 50, 1024)
    monkeypatch.setattr(replay, "_SAMPLES", 10**6)
    assert sampled.microseconds == pytest.approx(model(body, 100_001, 50, 1024).microseconds, rel=0.02)


def test_a_search_for_nan_finds_none_and_other_branches_take_their_longer_side():
    body = "y = tl.load(x_ptr + tl.arange(0, BLOCK))\nif {}:\n    LOOP\n        tl.store(out_ptr + i, x)"
    rare, either = (model(body.format(test), 2**20) for test in ("tl.max((y != y).to(tl.int32)) == 1", "tl.sum(y) > 0"))
    assert rare.microseconds < either.microseconds / 10
    assert (rare.assumptions, either.assumptions) == ((), (replay.DEARER_BRANCH,))


TILE = """
r, c = tl.arange(0, 8), tl.arange(0, 256)
i = r[:, None] * n + c[None, :]
x = tl.load(x_ptr + i, (c < n)[None, :])
"""


@pytest.mark.parametrize(
    "body",
    [
        "e = tl.exp(x - tl.max(x, 1)[:, None])\ntl.store(out_ptr + i, e / tl.sum(e, 1)[:, None])",
        "tl.store(out_ptr + i, tl.erf(x) * tl.rsqrt(x) + tl.log(x) * tl.sigmoid(x) + tl.extra.cann.libdevice.tanh(x))",
        "tl.store(out_ptr + i, tl.where(x > 0, x.to(tl.bfloat16), i.to(tl.float16).to(tl.bfloat16)))",
        "tl.atomic_add(out_ptr + c, tl.sum(x.to(tl.int32), 0) / n)\ntl.atomic_max(out_ptr + r, tl.min(x, 1))",
        "tl.store(out_ptr + r, tl.argmax(x, 1))\ntl.store(out_ptr + c, tl.argmin(x, 0))",
        "tl.store(out_ptr + c[:, None] * n + r[None, :], tl.trans(tl.cumsum(x, 0)))",
        "tl.store(out_ptr + tl.arange(0, 64), tl.sum(tl.sum(tl.reshape(x, (8, 4, 64)), 1), 0))",
        "tl.store(out_ptr + c * n, tl.load(x_ptr + tl.sum(x, 0).to(tl.int32)))",
    ],
)
def test_ordinary_vector_kernels_get_a_figure(body):
    copy, estimated = model(TILE + "tl.store(out_ptr + i, x)", 256), model(TILE + body, 256)
    assert estimated.microseconds and estimated.microseconds > copy.microseconds, estimated.reason


@pytest.mark.parametrize(
    ("body", "target", "reason"),
    [
        (TILE + "tl.store(out_ptr + i, tl.extra.cann.libdevice.pow(x, x))", "910B", "`pow_fp32`"),
        (TILE + "tl.store(out_ptr + r[:, None] * 8 + r[None, :], tl.dot(x, tl.trans(x)))", "910B", "cube"),
        ("n = tl.load(out_ptr).to(tl.int32)\n" + ROW_SUM, "910B", "depends on data"),
        ("tl.store(out_ptr + tl.arange(0, 2**17), tl.load(x_ptr + tl.arange(0, 2**17)))", "910B", "does not compile"),
        (ROW_SUM, "950", "not the Ascend950"),
    ],
)
def test_no_figure_rather_than_a_guess(body, target, reason):
    estimated = model(body, 256, target=target)
    assert estimated.microseconds is None and reason in estimated.reason


def test_a_loaded_length_can_be_stated(ascend):
    ends = "start = tl.load(ends_ptr)\nn = tl.load(ends_ptr + 1) - start\nx_ptr += start\n"
    signature = Signature({"x_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "ends_ptr": "*i32"}, {"BLOCK": 4096})
    (compiled,) = ascend.compile(requests_for(kernel(ends + ROW_SUM, "ends_ptr, "), [("kernel", signature)]))
    stated = modelled(compiled, {}, (1,), loaded=2**20)
    assert stated.assumptions and stated.microseconds == pytest.approx(model(ROW_SUM, 2**20).microseconds, rel=0.02)


@pytest.mark.parametrize(
    ("name", "text", "operands", "result"),
    [
        ("affine.min", "<{map = affine_map<(d0)[s0] -> ((d0 - s0) ceildiv 32 * 2, 9)>}>", (40, 7), 4),
        ("affine.apply", "<{map = affine_map<()[s0] -> ((s0 floordiv 16) mod 3)>}>", (-1,), 2),
        ("arith.divsi", " -> i32", (-7, 2), -3),
        ("arith.remsi", " -> i32", (7, 0), None),
        ("arith.cmpi", "<{predicate = 6 : i64}> -> i1", (-1, 1), False),
        ("arith.index_cast", " -> i1", (2,), 0),
    ],
)
def test_scalars_follow_mlir(name, text, operands, result):
    assert scalars.function_of(Instruction(name, ["%0"], [], text))(*operands) == result


def test_decorators_helpers_and_a_grid_function():
    offset = tl.constexpr(1.0)

    @triton.jit
    def scaled(x):
        return x * SCALE + offset

    @triton.jit
    def scale(x_ptr, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + i, scaled(tl.load(x_ptr + i, None if EVEN else i < n)), i < n)

    def grid(meta):
        return (triton.cdiv(meta["n"], meta["BLOCK"]),)

    blocks = (128, 4096, 2**17)  # the last overflows
    each = [estimate(scale, grid)(X, 2**22, block, True).microseconds for block in blocks]
    even = triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})(scale)
    tuned = triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], key=["n"])(even)
    assert each[2] is None and estimate(tuned, grid)(X, n=2**22).microseconds == each[1] < each[0]
    with pytest.raises(TypeError, match=r"triton\.jit"):
        estimate(grid, (1,))
