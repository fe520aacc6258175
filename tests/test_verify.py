"""`verify`, from the source and from real launches."""

import json
import subprocess
import sys

import pytest
from support import SUM, SUM_BODY, kernel, launched

from ascend_reduce_lint.engine.config import Configuration
from ascend_reduce_lint.toolchain.compiler import Compiler, Request, Signature
from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.verify import files, from_launches, verdicts

pytestmark = pytest.mark.usefixtures("ascend")
HELPER = kernel("total = 0.0\nLOOP\n    total += tl.sum(x)\nreturn total") + (
    "\n@triton.jit\ndef outer(x_ptr, out_ptr, n, B: tl.constexpr = 64):\n"
    "    tl.store(out_ptr, kernel(x_ptr, out_ptr, n, B))\n"
)


@pytest.fixture
def verify(cli, tmp_path):
    def run(text, *args):
        (tmp_path / "k.py").write_text(text)
        done = cli("verify", "--output-format", "json", *args)
        assert "Traceback" not in done.stderr or "--" in args
        return done.returncode, json.loads(done.stdout), (tmp_path / "k.py").read_text() != text

    return run


def test_a_proved_fix_is_applied_without_importing_the_file(verify):
    status, (verdict,), changed = verify("import torch_npu\nraise SystemExit\n" + launched(22528), "--fix")
    assert (verdict["applicability"], verdict["verdict"], verdict["basis"]) == ("unsafe", "proved", "compiled")
    assert (status, changed) == (0, True)
    compiler = verdict["trials"][0]["compiler"]
    assert [compiler[side]["per_iteration"]["reductions"] for side in ("before", "after")] == [1, 0]


def test_an_overflow_is_rejected_with_the_size_that_fits(verify):
    status, (verdict,), changed = verify(launched(25600), "--fix")
    assert (status, verdict["verdict"], verdict["largest_fit"], changed) == (1, "rejected", {"BLOCK": 16384}, False)


def test_each_dtype_is_compiled(verify):
    _, (verdict,), _ = verify(launched(22528), "--dtype", "fp32,bfloat16")
    outcomes = [(trial["label"], trial["compiler"]["after"]["status"]) for trial in verdict["trials"]]
    assert outcomes == [("BLOCK=22528, fp32", "ok"), ("BLOCK=22528, bf16", "overflow")]


def test_lost_double_buffering_is_rejected(verify):
    status, (verdict,), _ = verify(launched(18432))
    assert status == 1 and "loses double buffering" in verdict["reason"]


def test_every_autotune_configuration_and_flag_is_compiled(verify):
    tuner = "@triton.autotune([triton.Config({'BLOCK': b}) for b in (128, 512)], key=[])\n"
    body = "total = 0.0\nLOOP\n    if FLAG:\n        total += tl.sum(x)\ntl.store(out_ptr, total)"
    _, (verdict,), _ = verify(kernel(body, "FLAG: tl.constexpr, ", tuner))
    assert {tuple(t["arguments"].values()) for t in verdict["trials"]} == {
        (b, f) for b in (128, 512) for f in (True, False)
    }


def test_not_checked_is_not_proved(verify):
    status, (verdict,), changed = verify(SUM, "--fix")
    assert (status, verdict["verdict"], changed) == (2, "not checked", False) and "--assume BLOCK=" in verdict["reason"]
    assert verify(SUM, "--assume", "BLOCK=256")[0] == 0


def test_a_parameter_that_cannot_be_inferred_is_named(verify):
    text = kernel("tl.static_assert(KIND.is_floating())\n" + SUM_BODY, "KIND: tl.constexpr, ")
    _, (verdict,), _ = verify(text, "--assume", "BLOCK=64")
    assert verdict["verdict"] == "not checked" and "--signature" in verdict["reason"]
    assert verify(text, "--assume", "BLOCK=64", "--signature", "KIND=tl.float16")[0] == 0


def test_a_helper_is_compiled_through_its_caller(verify):
    assert verify(HELPER)[1][0]["verdict"] == "proved"


@pytest.mark.parametrize(
    ("script", "cause"), [("import os; input(); os.abort()", "crashed"), ("import time; time.sleep(60)", "over 1 s")]
)
def test_a_crash_or_a_hang_costs_one_compile(monkeypatch, script, cause):
    monkeypatch.setattr(Compiler, "command", (sys.executable, "-c", script))
    with Compiler(timeout=1) as compiler:
        outcomes = list(compiler.compile([Request([], Signature({}, {}), "")] * 3))
    assert all(outcome.status == "crashed" and cause in outcome.detail for outcome in outcomes)


IN_PLACE = kernel(
    "total = 0.0\nLOOP\n    total += tl.sum(x)\n    tl.store(x_ptr + i, x + 1, mask=i < n)\n"
    "tl.store(out_ptr, total + tl.load(out_ptr))",
    decorators="@triton.heuristics({'BLOCK': lambda args: 16})\n",
    after="""
    whole = torch.arange(200.0)
    kernel[(1,)](whole[10:110], whole[109:], 100)
    kernel[(1,)](whole[150:], whole[:1], 16)
    print(whole.sum().item())
    """,
)


def test_launches_are_compared_on_copies(cli, verify, tmp_path):
    status, (verdict,), changed = verify(IN_PLACE, "--", sys.executable, "k.py")
    assert (status, verdict["basis"], changed) == (0, "compiled and run", False)
    assert [(trial["trips"], trial["equal"]) for trial in verdict["trials"]] == [(7, True), (1, True)]
    alone = subprocess.run([sys.executable, "k.py"], cwd=tmp_path, capture_output=True, text=True).stdout
    watched = cli("verify", "--fix", "--", sys.executable, "k.py").stdout
    assert alone and watched.startswith(alone) and "gains nothing" in watched and "Applied 1" in watched


def test_a_helpers_fix_is_run_through_its_caller(verify):
    status, (verdict,), _ = verify(
        HELPER + "outer[(1,)](torch.rand(200), torch.zeros(1), 200)\n", "--", sys.executable, "k.py"
    )
    assert (status, verdict["basis"]) == (0, "compiled and run")


@pytest.mark.parametrize(
    ("tail", "reason"), [("run(torch.rand(99), torch.zeros(1))\nraise SystemExit(3)", "run"), ("", "never launched")]
)
def test_a_failed_or_idle_command_applies_nothing(verify, tail, reason):
    status, (verdict,), changed = verify(launched(16) + tail, "--fix", "--", sys.executable, "k.py")
    assert (status, changed) == (2, False) and reason in verdict["reason"]


def subject_of(tmp_path, text):
    (tmp_path / "k.py").write_text(text)
    (file,) = files.fixable_files([str(tmp_path)], Configuration({}), pytest.fail)
    return file.subjects[0]


@pytest.mark.parametrize(
    ("data", "sabotage", "expected"),
    [
        ("torch.rand(4000)", ("total_acc += x", "total_acc += x * 1.01"), "rejected"),
        ("torch.rand(4000).half()", ("", ""), "proved"),
        ("(x := torch.randn(4000)) - x.mean()", ("", ""), "proved"),
    ],
)
def test_a_difference_is_told_from_rounding(tmp_path, data, sabotage, expected):
    subject = subject_of(tmp_path, launched(64) + f"torch.manual_seed(0)\nrun({data}, torch.zeros(1))")
    subject.new = subject.new.replace(*sabotage)
    _, records = from_launches.run_command([sys.executable, str(tmp_path / "k.py")], [subject], quiet=True)
    assert from_launches.verify_launches(subject, records, None).status == expected


def test_a_slower_rewrite_is_rejected(tmp_path):
    run = verdicts.Run("npu", times=(Timing(10, 10, 10), Timing(20, 20, 20)))
    verdict = verdicts.judge(subject_of(tmp_path, SUM), [verdicts.Trial("BLOCK=64", {}, run=run)])
    assert verdict.status == "rejected" and "slower (0.50x)" in verdict.reason
