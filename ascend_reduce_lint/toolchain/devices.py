"""The device that kernels run on, and how to time them there."""

from __future__ import annotations

import math
import os
import platform
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any, NamedTuple

from ascend_reduce_lint import __version__
from ascend_reduce_lint.errors import MissingRequirement, SettingsError
from ascend_reduce_lint.report.terminal import printable
from ascend_reduce_lint.toolchain.installing import cpu_extra, require
from ascend_reduce_lint.toolchain.profiling import npu_microseconds
from ascend_reduce_lint.ub.targets import target_named

_CUDA_ROUNDS, _NPU_ROUNDS = 7, 5
_NPU_CALLS = 3  # in each round
_PROBE_SECONDS = 120
_ASK_FOR_THE_CHIP = """
import torch, torch_npu
print("\\nchip=" + (torch.npu.get_device_name() if torch.npu.is_available() else ""))
"""
_OLDER_NUMPY = "run pip install 'numpy<2.4'"


class Timing(NamedTuple):
    """Microseconds over several rounds."""

    median: float
    fastest: float
    slowest: float


class TimingFailed(Exception):
    pass


class _Probe(NamedTuple):
    chip: str = ""
    problem: str = ""


@cache
def _probe_npu() -> _Probe:
    """In a process of its own: without CANN, importing torch_npu raises, or prints a traceback and exits."""
    if not find_spec("torch_npu"):
        return _Probe(problem="torch_npu is not installed; install the release that goes with your CANN and torch")
    if not os.environ.get("ASCEND_HOME_PATH"):
        return _Probe(problem="CANN is not set up in this shell; source its set_env.sh")
    command = [sys.executable, "-c", _ASK_FOR_THE_CHIP]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return _Probe(problem=f"torch_npu did not start within {_PROBE_SECONDS} s")
    if answer := re.search(r"^chip=(.*)", done.stdout, re.MULTILINE):
        return _Probe(answer[1], "" if answer[1] else "torch_npu sees no NPU; check the driver with `npu-smi info`")
    # torch wraps the error of a backend that it loads, so the first error is the cause.
    causes = re.findall(r"^\w*Error: (.+)", done.stderr, re.MULTILINE) or [f"exit status {done.returncode}"]
    return _Probe(problem=f"torch_npu does not start: {causes[0][:300]}")


def attached_chip() -> str | None:
    """The driver's name for this machine's NPU, if it has one that `target_named` knows."""
    with suppress(SettingsError):
        return target_named(_probe_npu().chip).chip
    return None


def choose(wanted: str) -> str:
    """Call it before torch and Triton are imported: each fixes its mode then."""
    npu = _probe_npu() if wanted in ("npu", "auto") else _Probe()
    if wanted == "npu" and npu.problem:
        raise MissingRequirement(f"{npu.problem}, or use `--device cpu`")
    if npu.problem and find_spec("torch_npu"):
        print(printable(f"Not using an NPU: {npu.problem}"), file=sys.stderr)
    if not npu.chip:
        os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"  # or torch imports torch_npu, and fails with it
    torch = require("torch", f"run {cpu_extra()}")
    if wanted == "cuda" and not torch.cuda.is_available():
        raise MissingRequirement(
            "torch sees no cuda device; install a CUDA build of torch and the GPU driver, or use `--device cpu`"
        )
    kind = "npu" if npu.chip else "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"
    os.environ["TRITON_INTERPRET"] = str(int(kind == "cpu"))
    if kind == "npu":
        import_module("torch_npu")  # it adds torch.npu
    advice = {"npu": "install the triton-ascend that goes with your CANN", "cuda": "run pip install triton"}
    require("triton", advice.get(kind) or f"run {cpu_extra()}")
    if kind == "cpu" and tuple(map(int, require("numpy", _OLDER_NUMPY).__version__.split(".")[:2])) >= (2, 4):
        raise MissingRequirement(f"Triton's interpreter fails with this numpy; {_OLDER_NUMPY}")
    return kind


def describe(kind: str) -> dict[str, Any]:
    versions = {"ascend-reduce-lint": __version__, "python": platform.python_version()}
    for package in ("torch", "torch_npu", "triton", "triton-ascend", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    name = "Triton's interpreter" if kind == "cpu" else getattr(import_module("torch"), kind).get_device_name()
    return {"device": kind, "device_name": name, "versions": versions}


def _npu_rounds(functions: Sequence[Callable[[], object]]) -> list[list[float]]:
    calls = [function for function in functions for _ in range(_NPU_CALLS)] * _NPU_ROUNDS
    times = npu_microseconds(calls)
    if len(times) != len(calls) or not all(times):
        raise TimingFailed(f"the profiler recorded {sum(map(bool, times))} of {len(calls)} launches")
    medians = [statistics.median(times[start : start + _NPU_CALLS]) for start in range(0, len(times), _NPU_CALLS)]
    return [medians[start : start + len(functions)] for start in range(0, len(medians), len(functions))]


def _cuda_rounds(functions: Sequence[Callable[[], object]]) -> list[list[float]]:
    from triton.testing import do_bench

    return [
        [float(do_bench(function, warmup=1, rep=5, return_mode="median")) * 1000 for function in functions]
        for _ in range(_CUDA_ROUNDS)
    ]


def time_interleaved(functions: Sequence[Callable[[], object]], kind: str) -> list[Timing]:
    """Take turns, so that a drifting clock or a neighbour's load falls on all alike. An NPU's L2 stays warm."""
    rounds = _npu_rounds(functions) if kind == "npu" else _cuda_rounds(functions)
    if not all(0 < time < math.inf for times in rounds for time in times):
        raise TimingFailed("the profiler returned no time")
    return [Timing(statistics.median(times), min(times), max(times)) for times in zip(*rounds, strict=True)]


def is_slower(before: Timing, after: Timing) -> bool:
    """By more than 5%, and by more than the rounds differ among themselves."""
    return before.median / after.median < 0.95 and after.fastest > before.slowest
