"""The reference suite, on the best device present, and its guards."""

import json

import pytest

from ascend_reduce_lint.bench import inputs, measuring, modelling, results, suite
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
        code for code, rule in RULES.items() if rule.fixes and code.startswith("ARL0")
    }
    assert all(bool(k["timings"]) == (report["device"] != "cpu") for k in report["kernels"])
    # A failed compile or an unknown instruction would leave a kernel without a figure.
    assert all(k["modelled"] and all(each["speedup"] for each in k["modelled"]) for k in report["kernels"])
    assert report["complete"] and "Modelled for Ascend910B3, not measured" in done.stdout
    assert "torch" in report["versions"] and (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def compiled(kernel, ascend, block, chip="Ascend910B3"):
    return modelling.model(kernel, [measuring.Launch(*inputs.GRID[0], block)], ascend, chip)[0].compiled


@pytest.mark.parametrize("file", suite.suite_files(), ids=lambda file: file.stem)
def test_every_launch_suits_every_chip(file, ascend):
    kernel = suite.Reference(file)
    for chip in ("Ascend910B3", "Ascend910_9382", "Ascend950PR_9579"):
        for block in kernel.blocks if chip == "Ascend910B3" else kernel.blocks[-1:]:
            before, after = compiled(kernel, ascend, block, chip)
            assert (before.status, after.status, after.double_buffered) == ("ok", "ok", True), (chip, block)
    _, after = costs_of(*compiled(kernel, ascend, 4096))
    # The online softmax keeps its running maximum in the loop.
    assert (after.reductions, after.waits) == ((1, 3) if kernel.rules == ["ARL004"] else (0, 0))


@pytest.mark.parametrize("name", ["large_squares", "large_max"])
def test_a_large_block_is_retiled_to_less_of_the_ub(name, ascend):
    before, after = compiled(suite.Reference(*suite.suite_files([name])), ascend, 16384)
    assert after.ub_bytes < 0.7 * before.ub_bytes


@pytest.mark.parametrize(("name", "instructions"), [("sum", 1), ("max", 2), ("min", 2)])
def test_full_width_instructions(name, instructions, ascend):
    before, after = costs_of(*compiled(suite.Reference(*suite.suite_files([name])), ascend, 4096))
    assert (before.reductions, after.full_width) == (1, instructions)


def sabotage(monkeypatch, right, wrong):
    def sabotaged(text, **options):
        result = honest(text, **options)
        assert right in result.text
        return result._replace(text=result.text.replace(right, wrong))

    honest = suite.fix_source
    monkeypatch.setattr(suite, "fix_source", sabotaged)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("max", 'float("-inf") if', "0.0 if"),
        ("sum_axis0", "tl.sum(totals_acc, axis=0)", "tl.sum(totals_acc, axis=1)"),
        ("mean", "mean_acc += x", "mean_acc = (mean_acc + x).to(tl.float16).to(tl.float32)"),
        ("mean", "(STEP,), dtype=tl.float32", "(STEP,), dtype=tl.float16"),
        ("large_squares", "range(0, n, STEP)", "range(0, n, BLOCK)"),
        ("large_max", "tl.cdiv(n, STEP)", "(n + STEP - 2) // STEP"),
        ("mean", "tl.store(out_ptr + row, mean)", "pass"),
    ],
)
def test_a_sabotaged_rewrite_fails(name, right, wrong, monkeypatch, ascend):
    sabotage(monkeypatch, right, wrong)
    assert results.measure(*suite.suite_files([name]), "cpu", ascend, "Ascend910B3").faults


def test_bench_exits_1_on_a_fault(monkeypatch):
    from click.testing import CliRunner

    from ascend_reduce_lint.cli.bench import bench

    sabotage(monkeypatch, "mean_acc += x", "mean_acc += x + 1")
    outcome = CliRunner().invoke(bench, ["mean", "--device", "cpu"])
    assert outcome.exit_code == 1 and "mean: ragged tail" in outcome.output


def test_bench_on_a_users_file_points_to_verify(cli, tmp_path):
    (tmp_path / "my kernel.py").touch()
    done = cli("bench", "my kernel.py")
    assert done.returncode == 2 and "ascend-reduce-lint verify 'my kernel.py'" in done.stderr


def test_the_interpreter_of_3_2_is_not_asked_about_nan(monkeypatch):
    import numpy
    import triton

    monkeypatch.setattr(numpy, "nanmax", numpy.max)
    assert results.measure(*suite.suite_files(["max"]), "cpu", None, "").faults
    monkeypatch.setattr(triton, "__version__", "3.2.0")
    assert not results.measure(*suite.suite_files(["max"]), "cpu", None, "").faults


def test_slower_means_beyond_the_noise():
    before = devices.Timing(100, 98, 103)
    assert [
        devices.is_slower(before, devices.Timing(*after))
        for after in ((120, 118, 125), (120, 99, 140), (104, 104, 104))
    ] == [True, False, False]
