"""The compiler is called as a launch would call it."""

import os
import select
import subprocess
import sys

import pytest
from support import SUM_BODY, kernel, requests_for

from ascend_reduce_lint.toolchain.arguments import signature_of
from ascend_reduce_lint.toolchain.compiler import Compiler, Signature
from ascend_reduce_lint.ub.targets import TARGETS

ROW_SUM = kernel("x_ptr += tl.program_id(0) * n\n" + SUM_BODY)
SIGNATURE = Signature({"x_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32"}, {"BLOCK": 4096})


@pytest.fixture(scope="module")
def compiled():
    with Compiler() as compiler:
        yield lambda signature, *chip: next(compiler.compile(requests_for(ROW_SUM, [("kernel", signature)], *chip)))


@pytest.mark.parametrize("options", [{"multibuffer": False}, {"num_stages": 1}])
def test_launch_options_reach_the_compiler(compiled, options):
    default, single = compiled(SIGNATURE), compiled(SIGNATURE._replace(options=options))
    assert default.double_buffered and not single.double_buffered
    assert 0 < single.ub_bytes < default.ub_bytes


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_each_target_compiles_or_says_why_not(compiled, target):
    outcome = compiled(SIGNATURE, target.chip)
    assert "unsupported" in outcome.detail if target.name == "Ascend310B" else outcome.status == "ok"


def test_a_one_becomes_a_constant_unless_the_kernel_forbids_it():
    def function(stride, n, flag, scale): ...

    arguments = {"stride": 1, "n": 1, "flag": True, "scale": 1.0}
    assert signature_of(function, arguments).constants == {"stride": 1, "n": 1}
    for forbidden in ("n", 1):
        signature = signature_of(function, arguments, {"n": 1, "num_stages": 1, "grid": (1,)}, [forbidden])
        assert (signature.constants, signature.options) == ({"stride": 1}, {"num_stages": 1})


def test_a_busy_worker_and_its_compiler_end_with_their_client():
    busy = "from ascend_reduce_lint.toolchain import lowering as m; import os\n"
    busy += "m.lower = lambda: os.system('echo started; sleep 60'); m.serve()"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", busy], bufsize=0, start_new_session=True, **pipes) as worker:
        worker.stdin.write(b"[]\n")
        assert worker.stderr.readline() == b"started\n"
        worker.stdin.close()  # all that a killed client does
        assert select.select([worker.stderr], [], [], 20)[0] and not os.read(worker.stderr.fileno(), 1)
