"""`verify` on real launches."""

import json
import os
import subprocess
import sys

import pytest
from support import kernel
from verifying import HELPER, SUM, WEIGHTED, module, subject_of

from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.verify import showing
from ascend_reduce_lint.verify.command import run_watched
from ascend_reduce_lint.verify.from_launches import verify_launches, watch_list
from ascend_reduce_lint.verify.problems import Cause

pytestmark = pytest.mark.usefixtures("ascend")
PYTHON_3_2 = os.environ.get("TRITON_ASCEND_3_2_PYTHON")
IN_PLACE = kernel(
    "total = 0.0\nLOOP\n    total += tl.sum(x)\n    tl.store(x_ptr + i, x + 1, mask=i < n)\n"
    "tl.store(out_ptr, total + tl.load(out_ptr))",
    decorators="@triton.heuristics({'BLOCK': lambda args: 16})\n",
    after="""
    whole = torch.arange(500.0)
    kernel[(1,)](whole[10:410], whole[409:], 400)
    kernel[(1,)](whole[450:], whole[:1], 16)
    print(whole.sum().item())
    """,
)
CAPPED = "min(28672, x.shape[-1] // 4)"
# One Python process launches them all: each is a module, and the launches that follow it.
MODULES = {
    "helper": (HELPER, "outer[(1,)](torch.rand(900), out, 900)"),
    "once": (module(WEIGHTED, 4096), "run(torch.rand(4096), out); run(torch.rand(3000), out)"),
    "mostly_once": (module(WEIGHTED, 4096), "for n in [4096] * 100 + [32768]: run(torch.rand(n), out)"),
    "capped": (module(WEIGHTED, CAPPED), "run(torch.rand(16384), out)"),
    "capped_low": (module(WEIGHTED, CAPPED.replace("28672", "8192")), "run(torch.rand(16384), out)"),
    "options": (
        module(WEIGHTED, "4096, **x.options"),
        "(x := torch.rand(32768)).options = {'multibuffer': False}; run(x, out)",
    ),
    "raises": (
        module("tl.static_assert(BLOCK < 8, 'too wide')\n" + SUM, 64),
        "with suppress(Exception): run(out, out)",
    ),
    "refused": (module(SUM, 64), "with suppress(Exception): kernel[(1,)](out)"),
    "idle": (module(SUM, 64), ""),
    "wrong": (module(SUM, 64), "run(torch.rand(4000), out)"),
    "half": (module(SUM.replace(".to(tl.float32)", ""), 64), "run(torch.rand(4000).half(), out)"),
    "cancels": (module(SUM, 64), "run((x := torch.randn(4000)) - x.mean(), out)"),
}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """For each of MODULES: its fix, and the records of its launches."""
    start = "from contextlib import suppress\ntorch.manual_seed(0)\nout = torch.zeros(1)\n"
    subjects = {
        name: subject_of(tmp_path_factory.mktemp(name), f"{text}\n{start}{launches}\n")
        for name, (text, launches) in MODULES.items()
    }
    subjects["wrong"].new = subjects["wrong"].new.replace("x.to(tl.float32)", "x.to(tl.float32) * 1.01")
    script = "import runpy, sys\nfor path in sys.argv[1:]: runpy.run_path(path)"
    command = [sys.executable, "-c", script, *(subject.path for subject in subjects.values())]
    status, records = run_watched(command, watch_list(list(subjects.values())), quiet=True)
    assert status == 0
    return {
        name: (subject, [record for record in records if record["subject"] == number])
        for number, (name, subject) in enumerate(subjects.items())
    }


@pytest.fixture
def verdict_on(watched, ascend):
    return lambda name: showing.as_json(verify_launches(*watched[name], ascend), None)


def test_launches_are_compared_on_copies(cli, tmp_path):
    (tmp_path / "k.py").write_text(IN_PLACE)
    alone = subprocess.run([sys.executable, "k.py"], cwd=tmp_path, capture_output=True, text=True).stdout
    done = cli("verify", "--fix", "--output-format", "json", "--", sys.executable, "k.py")
    (verdict,) = json.loads(done.stdout)
    assert alone and (done.returncode, done.stderr) == (0, alone)
    assert (verdict["basis"], verdict["applied"]) == ("compiled and run", True)
    assert [(trial["trips"], trial["equal"]) for trial in verdict["trials"]] == [(25, True), (1, True)]


@pytest.mark.skipif(not PYTHON_3_2, reason="TRITON_ASCEND_3_2_PYTHON does not name a Python with triton-ascend 3.2.0")
def test_the_command_may_use_triton_ascend_3_2(cli, tmp_path):
    (tmp_path / "k.py").write_text(module(SUM, 256) + "run(torch.rand(2048), torch.zeros(1))\n")
    (verdict,) = json.loads(cli("verify", "--output-format", "json", "--", PYTHON_3_2, "k.py").stdout)
    assert (verdict["verdict"], verdict["basis"]) == ("proved", "compiled and run")


def test_a_failed_command_applies_nothing(cli, tmp_path):
    (tmp_path / "k.py").write_text(text := IN_PLACE + "raise SystemExit(3)\n")
    done = cli("verify", "--fix", "--", sys.executable, "k.py")
    assert (done.returncode, (tmp_path / "k.py").read_text()) == (2, text)
    assert "status 3" in done.stderr and "kernel: proved" in done.stdout


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("helper", "proved", None),
        ("wrong", "rejected", "differs"),
        ("half", "proved", None),
        ("cancels", "proved", None),
        ("once", "rejected", "slower"),
        ("mostly_once", "rejected", "slower"),
        ("capped", "rejected", "overflows"),
        ("capped_low", "proved", None),
        ("raises", "not checked", "original-raised"),
        ("refused", "not checked", "original-raised"),
        ("idle", "not checked", "never-launched"),
    ],
)
def test_verdicts(verdict_on, name, status, cause):
    verdict = verdict_on(name)
    assert (verdict["verdict"], verdict["cause"]) == (status, cause), verdict["reason"]


def test_a_kernel_that_raised_says_what(verdict_on):
    assert "too wide" in verdict_on("raises")["reason"]


def test_launch_options_reach_the_compiler(verdict_on):
    (trial,) = verdict_on("options")["trials"]
    assert trial["options"] == {"multibuffer": False} and not trial["compiler"]["before"]["double_buffered"]


@pytest.mark.parametrize(
    ("name", "cause"), [("helper", Cause.GAIN_UNKNOWN), ("once", Cause.NO_GAIN), ("capped", Cause.CAP_NOT_COMPILED)]
)
def test_without_the_compiler_the_interpreter_applies_nothing(watched, name, cause):
    assert verify_launches(*watched[name], None).problem.cause is cause


@pytest.mark.parametrize(
    ("name", "after", "cause"),
    [
        ("once", Timing(5, 5, 5), None),
        ("helper", Timing(20, 20, 20), Cause.SLOWER),
        ("helper", Timing(9, 8, 11), Cause.NO_GAIN),
    ],
)
def test_an_npus_times_overrule_the_model(watched, ascend, name, after, cause):
    subject, records = watched[name]
    timed = [
        record | {"run": {"device": "npu", "error": 0, "times": [Timing(10, 10, 10), after]}} for record in records
    ]
    problem = verify_launches(subject, timed, ascend).problem
    assert (problem and problem.cause) is cause
