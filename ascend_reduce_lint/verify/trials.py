"""A kernel and its rewrite at one set of arguments, and what that shows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ascend_reduce_lint.toolchain.devices import Timing, is_slower
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.toolchain.model.launch import Estimate
from ascend_reduce_lint.verify.compiling import Launch, differ
from ascend_reduce_lint.verify.problems import OBJECTIONS, Cause, Problem


class Run(NamedTuple):
    """Both versions on copies of one launch's arguments."""

    device: str
    error: float = 0.0
    problem: Problem | None = None
    times: tuple[Timing, Timing] | None = None


class Trial(NamedTuple):
    launch: Launch
    compiled: tuple[Compiled, Compiled] | None = None
    run: Run | None = None
    estimates: tuple[Estimate, Estimate] | None = None
    weight: int = 1  # the launches that it stands for. With 0 it only looks for an objection.
    group: object = None  # trials of one group differ only in flags and sizes

    @property
    def problem(self) -> Problem | None:
        """An objection to the rewrite, or else why this trial shows nothing."""
        ran = self.run and self.run.problem
        found = [problem for problem in (ran, self._compiler_problem(), self._timing_problem()) if problem]
        return min(found, key=lambda problem: problem.cause not in OBJECTIONS, default=None)

    @property
    def objects(self) -> bool:
        return bool(self.problem and self.problem.cause in OBJECTIONS)

    @property
    def equal(self) -> bool | None:
        """None where the results were not compared."""
        if self.run and self.run.problem:
            return False if self.run.problem.cause is Cause.DIFFERS else None
        return True if self.run else None

    @property
    def changes_code(self) -> bool:
        return not self.compiled or differ(*self.compiled)

    def _compiler_problem(self) -> Problem | None:
        if not self.compiled:
            return None
        before, after = self.compiled
        if crashed := [each for each in self.compiled if each.status == "crashed"]:
            return Problem(Cause.COMPILER_CRASHED, crashed[0].detail)
        if before.status == "overflow":
            too = Problem(Cause.ORIGINAL_OVERFLOWS, f"the original overflows too: it {before.detail}")
            return None if after.status == "ok" else too
        if before.status != "ok":
            return Problem(Cause.ORIGINAL_BROKEN, f"the original does not compile: {before.detail}")
        if after.status == "overflow":
            return Problem(Cause.OVERFLOWS, f"the rewrite overflows: it {after.detail}")
        if after.status != "ok":
            return Problem(Cause.BROKEN, f"the rewrite does not compile: {after.detail}")
        if not self.launch.strided and before.double_buffered and not after.double_buffered:
            return Problem(Cause.SINGLE_BUFFERED, "the rewrite loses double buffering")
        return None

    def _timing_problem(self) -> Problem | None:
        if self.run and self.run.times and is_slower(*self.run.times):
            return Problem(Cause.SLOWER, f"the rewrite is slower ({self.speedup:.2f}x)")
        return None

    @property
    def measured(self) -> tuple[float, float] | None:
        """Microseconds before and after."""
        return (self.run.times[0].median, self.run.times[1].median) if self.run and self.run.times else None

    @property
    def modelled(self) -> tuple[float, float] | None:
        before, after = (each.microseconds for each in self.estimates) if self.estimates else (None, None)
        return (before, after) if before and after else None

    @property
    def speedup(self) -> float | None:
        return self.measured[0] / self.measured[1] if self.measured else None

    @property
    def modelled_speedup(self) -> float | None:
        return self.modelled[0] / self.modelled[1] if self.modelled else None


def spelled_out(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value['dtype'] if isinstance(value, dict) else value}" for name, value in values.items())
