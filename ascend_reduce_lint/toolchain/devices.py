"""The device that kernels run on, and how to time them there."""

from __future__ import annotations

import math
import os
import platform
import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module, metadata
from typing import Any, NamedTuple

from ascend_reduce_lint import __version__
from ascend_reduce_lint.errors import MissingRequirement, install_command

_ROUNDS = {"cuda": 7, "npu": 3}  # each NPU round starts the profiler


class Timing(NamedTuple):
    """Microseconds over several rounds."""

    median: float
    fastest: float
    slowest: float


class TimingFailed(Exception):
    pass


def require(module: str, extra: str, package: str = "") -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        advice = install_command(extra)
        cause = "is not installed" if error.name == module.partition(".")[0] else f"cannot be imported ({error})"
        raise MissingRequirement(f"{package or module} {cause}; run {advice}") from None


def choose(wanted: str) -> str:
    """Call it before Triton is imported: Triton fixes its mode then."""
    torch = require("torch", "npu" if wanted == "npu" else "cpu")
    if wanted == "npu":
        require("torch_npu", "npu")
    elif wanted == "auto":
        with suppress(ImportError):
            import_module("torch_npu")  # it adds torch.npu
    present = [kind for kind in ("npu", "cuda") if hasattr(torch, kind) and getattr(torch, kind).is_available()]
    kind = next(iter(present), "cpu") if wanted == "auto" else wanted
    if kind not in (*present, "cpu"):
        needs = "CANN and the NPU driver" if kind == "npu" else "a CUDA build of torch and the GPU driver"
        raise MissingRequirement(f"torch sees no {kind} device; install {needs}, or use `--device cpu`")
    os.environ["TRITON_INTERPRET"] = str(int(kind == "cpu"))
    require("triton", "npu" if kind == "npu" else "cpu", "triton" if kind == "cuda" else "triton-ascend")
    if kind == "cpu" and tuple(map(int, require("numpy", "cpu").__version__.split(".")[:2])) >= (2, 4):
        raise MissingRequirement("Triton's interpreter fails with this numpy; run pip install 'numpy<2.4'")
    return kind


def describe(kind: str) -> dict[str, Any]:
    versions = {"ascend-reduce-lint": __version__, "python": platform.python_version()}
    for package in ("torch", "torch_npu", "triton", "triton-ascend", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    name = "Triton's interpreter" if kind == "cpu" else getattr(import_module("torch"), kind).get_device_name()
    return {"device": kind, "device_name": name, "versions": versions}


def _npu_microseconds(function: Callable[[], object]) -> float:
    try:
        from triton.backends.ascend.testing import do_bench_npu

        unit = 1000  # 3.6 gives milliseconds
    except ImportError:
        from triton.testing import do_bench_npu

        unit = 1  # 3.2.0 gives microseconds
    with redirect_stdout(sys.stderr):
        return float(do_bench_npu(function, warmup=5, active=30)) * unit


def _cuda_microseconds(function: Callable[[], object]) -> float:
    from triton.testing import do_bench

    return float(do_bench(function, warmup=1, rep=5, return_mode="median")) * 1000


def time_interleaved(functions: Sequence[Callable[[], object]], kind: str) -> list[Timing]:
    """Take turns, so that a drifting clock or a neighbour's load falls on all alike."""
    measure = _npu_microseconds if kind == "npu" else _cuda_microseconds
    rounds = [[measure(function) for function in functions] for _ in range(_ROUNDS[kind])]
    if not all(0 < time < math.inf for times in rounds for time in times):
        raise TimingFailed("the profiler returned no time")
    return [Timing(statistics.median(times), min(times), max(times)) for times in zip(*rounds, strict=True)]


def is_slower(before: Timing, after: Timing) -> bool:
    """By more than 5%, and by more than the rounds differ among themselves."""
    return before.median / after.median < 0.95 and after.fastest > before.slowest
