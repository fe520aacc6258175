"""`verify` from the source, and what it prints."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import kernel
from verifying import HELPER, SUM, WEIGHTED, module, subject_of

from ascend_reduce_lint.source.module import Function, Module
from ascend_reduce_lint.toolchain.compiler import Compiler, Request, Signature
from ascend_reduce_lint.verify import showing
from ascend_reduce_lint.verify.configurations import Stated
from ascend_reduce_lint.verify.from_source import verify_source

pytestmark = pytest.mark.usefixtures("ascend")


@pytest.fixture
def verify(tmp_path, ascend):
    """The JSON verdict on a module's one fix."""

    def run(text, stated=None, **flags):
        verdict = verify_source(subject_of(tmp_path, text, **flags), stated or Stated(), ascend)
        return json.loads(json.dumps(showing.as_json(verdict, None)))

    return run


def test_a_proved_fix_is_applied_without_importing_the_file(cli, tmp_path):
    (tmp_path / "k.py").write_text(text := "import torch_npu\nraise SystemExit\n" + module(WEIGHTED, "x.tile"))
    done = cli("verify", "--output-format", "json", "--fix", "--signature", "BLOCK=4096", "--dtype", "fp32,bfloat16")
    (verdict,) = json.loads(done.stdout)
    assert (verdict["applicability"], verdict["verdict"], verdict["basis"]) == ("unsafe", "proved", "compiled")
    assert (done.returncode, verdict["applied"]) == (0, True) and (tmp_path / "k.py").read_text() != text
    assert [trial["label"] for trial in verdict["trials"]] == ["BLOCK=4096, fp32", "BLOCK=4096, bf16"]
    for trial in verdict["trials"]:
        assert [trial["compiler"][side]["per_iteration"]["reductions"] for side in ("before", "after")] == [1, 0]
        assert trial["modelled_speedup"] > 1.1 and trial["trips"] == 8


def test_an_overflow_is_rejected_with_the_size_that_fits(verify):
    verdict = verify(module(WEIGHTED, 18432))
    assert (verdict["verdict"], verdict["cause"], verdict["largest_fit"]) == ("rejected", "overflows", {"BLOCK": 16384})


def test_each_dtype_is_compiled(verify):
    verdict = verify(module(WEIGHTED, 16384), Stated(("fp32", "bf16")))
    assert [trial["compiler"]["after"]["status"] for trial in verdict["trials"]] == ["ok", "overflow"]


def test_lost_double_buffering_is_rejected(verify):
    assert verify(module(WEIGHTED, 13312))["cause"] == "loses-double-buffering"


@pytest.mark.parametrize(
    "text",
    [
        module(WEIGHTED, "13312, multibuffer=False"),
        kernel(WEIGHTED, decorators="@triton.autotune([triton.Config({'BLOCK': 13312}, num_stages=1)], key=[])\n"),
    ],
    ids=["launch", "autotune"],
)
def test_launch_options_reach_the_compiler(verify, text):
    (trial,) = verify(text)["trials"]
    assert not trial["compiler"]["before"]["double_buffered"] and trial["options"] and not trial["problem"]


def test_every_autotune_configuration_and_flag_is_compiled(verify):
    tuner = "@triton.autotune([triton.Config({'BLOCK': b}) for b in (128, 512)], key=[])\n"
    verdict = verify(kernel(SUM.replace("    total +=", "    if FLAG: total +="), "FLAG: tl.constexpr, ", tuner))
    tried = {tuple(trial["arguments"].values()) for trial in verdict["trials"]}
    assert tried == {(block, flag) for block in (128, 512) for flag in (True, False)}


def test_a_number_that_switches_the_rewritten_code_off_is_tried_on(verify):
    body = SUM.replace("    total +=", "    if EPS > 0: total += EPS *").replace("total)", "total + EPS / n)")
    assert verify(module(body, "0.0, 1024", "EPS: tl.constexpr, "))["verdict"] == "proved"


def test_a_fix_whose_guard_is_false_is_not_proved(verify):
    text = module(SUM.replace(".to(tl.float32)", ""), 1024).replace("other=0.0", "other=0")
    assert verify(text, Stated(("i8",)))["cause"] == "not-reached"


@pytest.mark.parametrize("size", ["x.tile", "min(x.tile, 28672)"])
def test_an_open_size_is_tried_as_far_as_the_original_fits(verify, size):
    verdict = verify(module(WEIGHTED, size))
    assert (verdict["verdict"], verdict["largest_fit"]) == ("rejected", {"BLOCK": 16384})
    assert "--assume kernel.BLOCK=16384" in verdict["next_step"]
    assert verify(module(WEIGHTED, size), assume={"kernel.BLOCK": 8192})["verdict"] == "proved"


def test_a_fix_with_a_smaller_step_is_proved_for_an_open_size(verify):
    verdict = verify(module(SUM, "x.tile"))
    assert verdict["verdict"] == "proved" and max(trial["arguments"]["BLOCK"] for trial in verdict["trials"]) >= 16384


def test_a_rewrite_that_is_off_for_large_tiles_is_tried_where_it_is_on(tmp_path, ascend):
    subject = subject_of(tmp_path, module(WEIGHTED, "x.tile"))
    (head, *old), (_, *new) = subject.old.splitlines(), subject.new.splitlines()
    guarded = Module("\n    ".join([head, "if BLOCK <= 2048:", *new, "else:", *old]) + "\n", None)
    subject.rewritten = Function(guarded.scope.statements[0], guarded, subject.function.parent)
    verdict = verify_source(subject, Stated(), ascend)
    assert not verdict.problem and [t.launch.sizes for t in verdict.trials if t.changes_code] == [{"BLOCK": 2048}]


def test_a_cap_that_fits_is_proved(verify):
    verdict = verify(module(WEIGHTED, "min(x.tile, 6000)"))
    assert verdict["verdict"] == "proved" and verdict["trials"][0]["arguments"] == {"BLOCK": 6000}


def test_an_assumed_length_gives_the_trips(verify):
    (trial,) = verify(module(WEIGHTED, 4096), assume={"n": 10000})["trials"]
    assert (trial["trips"], trial["lengths"]) == (3, {"n": 10000})


def test_a_fix_that_is_modelled_to_lose_is_rejected(verify):
    verdict = verify(module(WEIGHTED, 16384))
    assert verdict["cause"] == "slower" and verdict["gain"]["microseconds_saved"] < 0


@pytest.mark.parametrize("annotation", ["", ": tl.constexpr"])
@pytest.mark.parametrize("bounds", ["N // PARTS", "PARTS, N // PARTS", "tl.program_id(0), min(N, PARTS)"])
def test_stand_ins_make_every_loop_run(verify, annotation, bounds):
    body = f"for row in range({bounds}):\n" + "".join(f"    {line}\n" for line in SUM.splitlines())
    params = f"N{annotation}, PARTS{annotation}, "
    verdict = verify(module(body.replace("(out_ptr", "(out_ptr + row"), "x.rows, x.parts, 1024", params))
    (trial,) = verdict["trials"]
    assert verdict["verdict"] == "proved" and trial["compiler"]["before"]["per_iteration"]["reductions"] == 1
    assert trial["modelled_speedup"] > 1.2


def test_a_loop_that_never_runs_is_not_proved(verify):
    body = "for row in range(N // 4):\n" + "".join(f"    {line}\n" for line in SUM.splitlines())
    text = module(body, "x.rows, 1024", "N: tl.constexpr, ")
    assert verify(text, Stated(constants={"N": 3}))["cause"] == "not-reached"


def test_a_stride_is_tried_as_1(verify):
    text = module(WEIGHTED, "x.stride(0), x.stride(1), 8192", "row_step, step, ")
    verdict = verify(text.replace("x_ptr + i", "x_ptr + tl.program_id(0) * row_step + i * step"))
    outcomes = [(trial["label"], trial["compiler"]["before"]["status"]) for trial in verdict["trials"]]
    assert outcomes == [("BLOCK=8192, step=1, fp32", "ok"), ("BLOCK=8192, step=any, fp32", "overflow")]
    assert verdict["verdict"] == "proved"


def test_a_parameter_that_cannot_be_inferred_is_named(verify):
    text = module("tl.static_assert(KIND.is_floating())\n" + SUM, "x.kind, 64", "KIND: tl.constexpr, ")
    verdict = verify(text)
    assert verdict["verdict"] == "not checked" and "`KIND`" in verdict["reason"]
    assert verify(text, Stated(constants={"KIND": {"dtype": "fp16"}}))["verdict"] == "proved"


def test_a_helper_is_compiled_through_its_caller(verify):
    verdict = verify(HELPER)
    assert (verdict["verdict"], verdict["trials"][0]["trips"]) == ("proved", 8)


def test_a_fix_that_the_model_cannot_time_is_not_applied(cli, tmp_path):
    (tmp_path / "k.py").write_text(text := module(SUM, 1024))
    done = cli("verify", "--fix", "--target", "Ascend950PR_9579", "--output-format", "json")
    (verdict,) = json.loads(done.stdout)
    assert (verdict["verdict"], verdict["cause"], (tmp_path / "k.py").read_text()) == ("proved", "gain-unknown", text)


def test_the_summary_ranks_the_fixes_and_says_what_is_left(cli, tmp_path):
    unknown = module("tl.static_assert(KIND.is_floating())\n" + SUM, "x.kind, 64", "KIND: tl.constexpr, ")
    hidden = module(SUM.replace("float32))", "float32))  # noqa: ARL001"), 64)
    for name, text in {"a": unknown, "b": module(SUM, 256), "c": module(SUM, 4096), "d": hidden}.items():
        (tmp_path / f"{name}.py").write_text(text)
    done = cli("verify", "--fix")
    table = done.stdout.partition("next step")[2]
    assert [line.split()[0][0] for line in table.splitlines() if ".py:" in line] == ["c", "b", "a"]
    assert "--signature" in table and "Applied 2 of 3; 1 fix is NOT applied" in table
    assert "Skipped 1 finding that `noqa` hides" in table and "A stall warning is" in done.stdout


def test_a_named_page_is_fixed_and_an_idle_assumption_is_reported(cli, tmp_path):
    (tmp_path / "k.md").write_text(f"# Sum\n\n```python\n{module(SUM, 1024)}```\n")
    done = cli("verify", "--fix", "k.md", "--assume", "BLOK=64")
    text = (tmp_path / "k.md").read_text()
    assert done.returncode == 0 and text.startswith("# Sum") and "_acc" in text and "BLOK" in done.stderr


@pytest.mark.parametrize(("size", "status"), [(18432, 1), (32768, 2)])
def test_rejected_and_not_checked_fail_and_change_nothing(cli, tmp_path, size, status):
    (tmp_path / "k.py").write_text(text := module(WEIGHTED, size))
    assert (cli("verify", "--fix").returncode, (tmp_path / "k.py").read_text()) == (status, text)


@pytest.mark.parametrize(
    ("script", "cause"), [("import os; input(); os.abort()", "crashed"), ("import time; time.sleep(60)", "over 1 s")]
)
def test_a_crash_or_a_hang_costs_one_compile(monkeypatch, script, cause):
    monkeypatch.setattr(Compiler, "command", (sys.executable, "-c", script))
    with Compiler(timeout=1) as compiler:
        outcomes = list(compiler.compile([Request([], Signature({}, {}), "")] * 3))
    assert all(outcome.status == "crashed" and cause in outcome.detail for outcome in outcomes)


@pytest.mark.parametrize(("flags", "chip"), [((), "Ascend910B4-1"), (("--target", "910_93"), "Ascend910_9382")])
def test_the_target_follows_the_device_unless_it_is_stated(cli, tmp_path, flags, chip):
    (tmp_path / "k.py").write_text(module(SUM, 1024))
    path = os.pathsep.join(filter(None, (str(Path(__file__).with_name("fake_npu")), os.getenv("PYTHONPATH"))))
    done = cli("verify", "--output-format", "json", *flags, env={"PYTHONPATH": path, "ASCEND_HOME_PATH": str(tmp_path)})
    (verdict,) = json.loads(done.stdout)
    assert (verdict["target"], verdict["verdict"]) == (chip, "proved")


def test_a_rewrite_may_read_a_global_that_its_original_does_not(tmp_path, verify):
    body = """
        columns = tl.arange(0, WIDTH)
        total = tl.zeros((WIDTH,), tl.float32)
        for start in range(0, n, BLOCK):
            rows = start + tl.arange(0, BLOCK)[:, None]
            total += tl.sum(tl.load(x_ptr + rows * WIDTH + columns, mask=rows < n, other=0.0).to(tl.float32), 0)
        tl.store(out_ptr + columns, total)
    """
    text = module(body, "x.width, x.tile", "WIDTH: tl.constexpr, ")
    assert "triton.next_power_of_2" in subject_of(tmp_path, text).new
    assert verify(text)["verdict"] == "proved"
