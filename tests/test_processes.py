"""Signals and failed writes, with real processes: nothing is lost, and nothing is left behind."""

import os
import re
import shlex
import signal
import subprocess
import time

import pytest
from samples import COMMAND, FIXED, SAFE, named, reset_signals, write

LONG = SAFE + "".join(named(f"k{number}") for number in range(12))


def start_fixing(folder, count, ignored=None):
    """A parallel fix, once it has written its first file."""

    padding = "#" * (500_000 // count) + "\n"
    write(folder, {f"k{number:04}.py": SAFE + padding for number in range(count)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(
        [*COMMAND, "--fix", "-n"],
        cwd=folder,
        preexec_fn=lambda: reset_signals(ignored),
        start_new_session=True,
        **pipes,
    )
    while (folder / "k0000.py").read_text().startswith(SAFE) and process.poll() is None:
        time.sleep(0.005)
    return process


def contents(folder, pattern):
    return {file.read_text().rstrip("#\n") + "\n" for file in folder.glob(pattern)}


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_the_workers_and_leaves_whole_files(tmp_path, number, send):
    with start_fixing(tmp_path, 1500) as process:
        for _ in range(3):
            send(process.pid, number)
            time.sleep(0.002)
        # This returns only when no process holds the pipes any more.
        assert process.communicate(timeout=30) == (b"", b"")
    assert process.returncode in (128 + number, -number)
    assert contents(tmp_path, "*.py") == {SAFE, FIXED}
    assert number == signal.SIGKILL or not list(tmp_path.glob(".arl-*"))


def test_under_nohup_a_hangup_changes_nothing(tmp_path):
    with start_fixing(tmp_path, 100, ignored=signal.SIGHUP) as process:
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(timeout=120) == 0
    assert contents(tmp_path, "*") == {FIXED}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_in_the_middle_of_a_write(tmp_path, number):
    write(tmp_path, {"k.py": SAFE})
    code = f"""
import os, signal
from ascend_reduce_lint.cli.main import main
signal.signal({number}, signal.SIG_DFL)
os.fsync = lambda _: signal.raise_signal({number})
main(["--fix", "-n"])"""
    assert subprocess.run([COMMAND[0], "-c", code], cwd=tmp_path).returncode == 128 + number
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("k.py", SAFE)]


def shell(folder, line, unbuffered=""):
    line = line.replace("LINT", shlex.join(COMMAND))
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(["bash", "-c", line], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ulimit -f 1; LINT --fix - < k.py > out.py", "File too large"),
        ("LINT --output-format json > /dev/full", "No space left on device"),
        ("LINT --diff > /dev/full", "No space left on device"),
        ("FORCE_COLOR=1 LINT > /dev/full", "No space left on device"),
        ("LINT rule ARL001 > /dev/full", "No space left on device"),
        ("LINT --help > /dev/full", "No space left on device"),
        ("LINT >&-", "Bad file descriptor"),
    ],
)
def test_a_failed_write_gives_one_line_and_exit_2(tmp_path, line, cause, unbuffered):
    write(tmp_path, {"k.py": LONG})
    done = shell(tmp_path, line, unbuffered)
    uncoloured = re.sub("\x1b.*?m", "", done.stderr)
    assert (done.returncode, uncoloured) == (2, f"error: cannot write to standard output: {cause}\n")


def test_a_reader_that_is_gone():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "--version"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, "error: cannot write to standard output: Broken pipe\n")


@pytest.mark.parametrize("line", ["LINT --diff 2> /dev/full", "LINT > /dev/full 2>&-", "LINT --fix - <&-"])
def test_the_other_streams(tmp_path, line):
    write(tmp_path, {"k.py": SAFE})
    done = shell(tmp_path, line)
    assert done.returncode == 2 and "Traceback" not in done.stderr


def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(tmp_path):
    write(tmp_path, {"k.py": (text := "# no kernel\n" * 50_000)})
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with open(tmp_path / "k.py") as stdin, open(reader) as output:
        process = subprocess.Popen([*COMMAND, "--fix", "-"], stdin=stdin, stdout=writer)
        os.close(writer)
        first = output.read(1)
        time.sleep(0.1)
        assert (first + output.read(), process.wait()) == (text, 0)


def test_a_file_that_cannot_be_written_whole_stays(tmp_path):
    write(tmp_path, {"k.py": LONG})
    done = shell(tmp_path, "ulimit -f 1; LINT --fix -n")
    assert (done.returncode, done.stderr) == (2, "error: k.py: not fixed: cannot write: File too large\n")
    assert [file.read_text() for file in tmp_path.iterdir()] == [LONG]


def test_a_crash_does_not_read_as_findings(tmp_path):
    code = "import os; from ascend_reduce_lint.cli.main import main; os.scandir = None; main([])"
    done = subprocess.run([COMMAND[0], "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "TypeError" in done.stderr
