"""The reference suite, on the best device present, and its guards."""

import json
import math
import sys
from types import SimpleNamespace

import pytest

from ascend_reduce_lint.bench import inputs, measuring, results, suite
from ascend_reduce_lint.errors import MissingRequirement
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.toolchain import devices
from ascend_reduce_lint.toolchain.instructions import costs_of


def test_the_suite_is_equal_and_covers_every_rule_with_a_fix(cli, tmp_path):
    done = cli("bench", "--json", "out.json", "--plot", "out.png")
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "out.json").read_text())
    assert [(k["name"], k["equivalent"]) for k in report["kernels"]] == [
        (file.stem, True) for file in suite.suite_files()
    ]
    assert {code for k in report["kernels"] for code in k["rules"]} == {
        code for code, rule in RULES.items() if rule.fixes
    }
    assert all(bool(k["timings"]) == (report["device"] != "cpu") for k in report["kernels"])
    assert "torch" in report["versions"] and (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def compiled(kernel, ascend, block, chip="Ascend910B3"):
    return list(ascend.compile(measuring.requests(kernel, next(inputs.cases(kernel)).x, block, chip)))


@pytest.mark.parametrize("file", suite.suite_files(), ids=lambda file: file.stem)
def test_every_launch_suits_every_chip(file, ascend):
    kernel = suite.Reference(file)
    for chip in ("Ascend910B3", "Ascend910_9382", "Ascend950PR_9579"):
        for block in inputs.BLOCKS:
            pair = compiled(kernel, ascend, block, chip)
            assert [(each.status, each.double_buffered) for each in pair] == [("ok", True)] * 2, (chip, block)
    _, after = costs_of(*compiled(kernel, ascend, 4096))
    # The online softmax keeps its running maximum in the loop.
    assert (after.reductions, after.waits) == ((1, 3) if kernel.rules == ["ARL004"] else (0, 0))


@pytest.mark.parametrize(("name", "instructions"), [("sum", 1), ("max", 2), ("min", 2)])
def test_full_width_instructions(name, instructions, ascend):
    before, after = costs_of(*compiled(suite.Reference(*suite.suite_files([name])), ascend, 4096))
    assert (before.reductions, after.full_width) == (1, instructions)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("max", 'float("-inf") if', "0.0 if"),
        ("sum_axis0", "tl.sum(totals_acc, axis=0)", "tl.sum(totals_acc, axis=1)"),
        ("mean", "mean_acc += x", "mean_acc = (mean_acc + x).to(tl.float16).to(tl.float32)"),
        ("mean", "(BLOCK,), dtype=tl.float32", "(BLOCK,), dtype=tl.float16"),
        ("mean", "tl.store(out_ptr + row, mean)", "pass"),
    ],
)
def test_a_sabotaged_rewrite_fails(name, right, wrong, monkeypatch, ascend):
    def sabotaged(text, **options):
        result = honest(text, **options)
        assert right in result.text
        return result._replace(text=result.text.replace(right, wrong))

    honest = suite.fix_source
    monkeypatch.setattr(suite, "fix_source", sabotaged)
    assert results.measure(*suite.suite_files([name]), "cpu", ascend, "Ascend910B3").faults


def test_bench_exits_1_on_a_fault(monkeypatch):
    from click.testing import CliRunner

    from ascend_reduce_lint.cli.bench import bench

    monkeypatch.setattr(
        "ascend_reduce_lint.fixes.widths.starting_lanes", lambda _, shape, *rest: f"tl.full({shape}, 1.0, tl.float32)"
    )
    outcome = CliRunner().invoke(bench, ["mean", "--device", "cpu"])
    assert outcome.exit_code == 1 and "mean: ragged tail" in outcome.output


def fake_profiler(monkeypatch, version, result):
    """`do_bench_npu` as each version of triton-ascend declares it."""
    new = SimpleNamespace(do_bench_npu=lambda funcs, warmup=5, active=30, clear_l2_cache=False: funcs() or result)
    old = SimpleNamespace(do_bench_npu=lambda fn, warmup=5, active=30, prof_dir=None, keep_res=False: fn() or result)
    monkeypatch.setitem(sys.modules, "triton.backends.ascend.testing", new if version == "3.6" else None)
    monkeypatch.setitem(sys.modules, "triton.testing", old)


@pytest.mark.parametrize(("version", "result"), [("3.6", 0.25), ("3.2.0", 250.0)])
def test_npu_times_are_microseconds_and_interleaved(monkeypatch, version, result):
    fake_profiler(monkeypatch, version, result)
    calls = []
    timings = devices.time_interleaved([lambda: calls.append("a"), lambda: calls.append("b")], "npu")
    assert [timing.median for timing in timings] == [250, 250] and calls == ["a", "b"] * 3


@pytest.mark.parametrize("result", [math.inf, 0])
def test_a_failed_npu_profile_is_no_time(monkeypatch, result):
    fake_profiler(monkeypatch, "3.6", result)
    with pytest.raises(devices.TimingFailed):
        devices.time_interleaved([lambda: None], "npu")


def test_choosing_the_npu(monkeypatch):
    import torch

    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setitem(sys.modules, "torch_npu", None)
    with pytest.raises(MissingRequirement, match=r"torch_npu .*\[npu\]"):
        devices.choose("npu")
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace())
    npu = SimpleNamespace(is_available=lambda: True, get_device_name=lambda: "Ascend910B3")
    monkeypatch.setattr(torch, "npu", npu, raising=False)
    assert devices.describe(devices.choose("auto"))["device_name"] == "Ascend910B3"
    npu.is_available = lambda: False
    with pytest.raises(MissingRequirement, match="CANN"):
        devices.choose("npu")


def test_slower_means_beyond_the_noise():
    before = devices.Timing(100, 98, 103)
    assert [
        devices.is_slower(before, devices.Timing(*after))
        for after in ((120, 118, 125), (120, 99, 140), (104, 104, 104))
    ] == [True, False, False]
