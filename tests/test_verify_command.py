"""`verify -- COMMAND` must be invisible to the command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from samples import reset_signals
from support import launched
from verifying import WEIGHTED, module

VERIFY = [sys.executable, "-m", "ascend_reduce_lint", "verify"]
SAVES_WHEN_STOPPED = """
import signal, time
seen = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda number, _: seen.append(number))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.6)
open("checkpoint", "w").write(repr(seen))
"""
# Enough of Triton for the hook to patch.
FAKE_TRITON = """
class JITFunction:
    def __init__(self, fn): self.fn = fn
    def run(self, *args, **kwargs): return "launched"
"""


@pytest.fixture
def start(tmp_path):
    """Start `verify` on a script, as a terminal's job: in a process group of its own."""
    started = []
    (tmp_path / "temp").mkdir()

    def run(script, prefix=(), **options):
        command = [*prefix, *VERIFY, *(("--", sys.executable, "-c", script) if script else ())]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = os.environ | {"TMPDIR": str(tmp_path / "temp")}
        options |= {"cwd": tmp_path, "env": environment, "text": True, "start_new_session": True}
        options.setdefault("preexec_fn", reset_signals)
        started.append(subprocess.Popen(command, **pipes, **options))
        return started[-1]

    yield run
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)]
)
def test_a_stopped_command_gets_one_signal_and_time_to_save(start, tmp_path, send, number):
    process = start(SAVES_WHEN_STOPPED)
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.wait(60) in (128 + number, -number)
    assert (tmp_path / "checkpoint").read_text() == f"[{number:d}]"
    assert not list((tmp_path / "temp").iterdir()) and not process.stderr.read()


def test_a_schedulers_warning_reaches_the_command_and_ends_nothing(start, tmp_path):
    process = start(SAVES_WHEN_STOPPED)
    process.stdout.readline()
    process.send_signal(signal.SIGUSR1)
    assert "No kernel has a fix" in process.communicate(timeout=60)[0]
    assert (tmp_path / "checkpoint").read_text() == f"[{signal.SIGUSR1:d}]"


def test_sigterm_while_compiling_leaves_nothing_behind(start, tmp_path, ascend):
    for name in "abcd":
        (tmp_path / f"{name}.py").write_text(module(WEIGHTED, "x.tile"))
    process = start(None)
    while not list((tmp_path / "temp").glob("*/*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.terminate()
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 128 + signal.SIGTERM
    assert not list((tmp_path / "temp").iterdir())


def test_the_command_inherits_ignored_signals_and_open_files(start):
    reading, writing = os.pipe()
    script = f"import os, signal; os.write({writing}, signal.getsignal(signal.SIGHUP).name.encode())"
    start(script, prefix=["nohup"], pass_fds=[writing]).wait(60)
    os.close(writing)
    with open(reading) as pipe:
        assert pipe.read() == "SIG_IGN"


def test_a_worker_that_outlives_the_command_still_launches(start, tmp_path):
    (tmp_path / "k.py").write_text(launched(16))
    worker = "input(); import k, torch; out = torch.zeros(1); k.run(torch.ones(40), out); print(out.item())"
    process = start(f"import os\nif not os.fork(): {worker}")
    process.wait(60)
    assert not list((tmp_path / "temp").iterdir())
    output, errors = process.communicate("go\n", timeout=120)
    assert output.endswith("40.0\n") and not errors


def test_a_hook_that_cannot_load_is_reported_and_does_no_harm(cli, tmp_path):
    (tmp_path / "triton/runtime").mkdir(parents=True)
    (tmp_path / "triton/runtime/jit.py").write_text(FAKE_TRITON)
    (tmp_path / "triton/__init__.py").write_text("from triton.runtime.jit import JITFunction as jit")
    (tmp_path / "triton/language.py").write_text("constexpr = int")
    (tmp_path / "k.py").write_text(launched(16).replace("import torch\n", ""))
    script = "import sys, k; sys.modules['ascend_reduce_lint.verify.witness'] = None; print(k.kernel.run())"
    done = cli("verify", "--output-format", "json", "k.py", "--", sys.executable, "-c", script)
    (verdict,) = json.loads(done.stdout)
    assert done.stderr == "launched\n" and verdict["verdict"] == "not checked" and "cannot load" in verdict["reason"]


@pytest.mark.parametrize("own", ["", "print('own sitecustomize')"])
def test_the_commands_import_path_and_sitecustomize_stay_its_own(cli, tmp_path, own):
    (tmp_path / "site").mkdir()
    (tmp_path / ("site/sitecustomize.py" if own else "site/other.py")).write_text(own)
    script = "import sys; print(sys.path, sys.modules.get('sitecustomize'))"
    environment = {"PYTHONPATH": os.pathsep.join(filter(None, (str(tmp_path / "site"), os.getenv("PYTHONPATH"))))}
    command = [sys.executable, "-c", script]
    alone = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    watched = cli("verify", "--output-format", "json", "--", *command, env=environment)
    assert watched.stderr == alone.stdout + alone.stderr


@pytest.mark.parametrize("seconds", ["inf", "nan", "0", "1e30"])
def test_a_timeout_must_be_a_finite_time(cli, seconds):
    done = cli("verify", "--timeout", seconds)
    assert done.returncode == 2 and "--timeout" in done.stderr and "Traceback" not in done.stderr
