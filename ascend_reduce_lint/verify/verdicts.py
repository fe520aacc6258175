"""From trials to a verdict. Not checked never counts as proved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ascend_reduce_lint.fixes.model import Plan
from ascend_reduce_lint.fixes.planner import trip_count
from ascend_reduce_lint.ir.symbolic import evaluate
from ascend_reduce_lint.toolchain.devices import Timing, is_slower
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.verify.subjects import Subject

PROVED, REJECTED, NOT_CHECKED = "proved", "rejected", "not checked"


class Run(NamedTuple):
    """Both versions on copies of one launch's arguments."""

    device: str
    error: float = 0.0
    difference: str | None = None  # why they are not equal
    obstacle: str | None = None  # why they could not be compared
    times: tuple[Timing, Timing] | None = None


class Trial(NamedTuple):
    label: str
    numbers: Mapping[str, Any]  # the arguments that are numbers, by parameter
    compiled: tuple[Compiled, Compiled] | None = None
    run: Run | None = None
    group: str = ""  # trials of one group differ only in flags

    @property
    def objection(self) -> str | None:
        if self.run and self.run.difference:
            return f"differs: {self.run.difference}"
        if self.compiled and self.compiled[0].status == "ok":
            before, after = self.compiled
            if after.status == "overflow":
                return f"overflows: it {after.detail}"
            if after.status in ("rejected", "failed"):
                return f"does not compile: {after.detail}"
            if after.status == "ok" and before.double_buffered and not after.double_buffered:
                return "loses double buffering"
        if self.run and self.run.times and is_slower(*self.run.times):
            return f"is slower ({self.speedup:.2f}x)"
        return None

    @property
    def obstacle(self) -> str | None:
        """Why this trial shows nothing."""
        if self.run and self.run.obstacle:
            return self.run.obstacle
        if self.compiled:
            before, after = self.compiled
            if crash := next((each.detail for each in self.compiled if each.status == "crashed"), None):
                return crash
            if before.status != "ok" and (before.status, after.status) != ("overflow", "ok"):
                fault = "overflows too" if before.status == "overflow" else "does not compile"
                return f"the original {fault}: {before.detail}"
        return None

    @property
    def speedup(self) -> float | None:
        return self.run.times[0].median / self.run.times[1].median if self.run and self.run.times else None


class Verdict(NamedTuple):
    subject: Subject
    status: str
    reason: str
    trials: list[Trial]
    basis: str | None = None  # "compiled", "run" or "compiled and run"
    largest_fit: dict[str, int] | None = None


def trips_of(subject: Subject, trial: Trial) -> list[int | None]:
    """How often each rewritten reduction ran, where the arguments say. A helper's are not the launch's."""
    if subject.entries != [subject.trace]:
        return [None] * len(subject.plans)
    return [_trips(plan, dict(trial.numbers)) for plan in subject.plans]


def _trips(plan: Plan, numbers: dict[str, Any]) -> int | None:
    counts: list[int | None] = []
    for reduction in plan.moved:
        count: int | None = 1
        for block in reduction.block.up_to(None):
            decided = block.condition and evaluate(block.condition, numbers, cautious=True)
            if decided is not None and bool(decided) != block.taken:
                count = 0
            elif block.loop and block is block.loop.body and block.loop.start >= plan.loop.start and count != 0:
                each = trip_count(block.loop, numbers)
                count = 0 if each == 0 else None if each is None or count is None else count * each
        counts.append(count)
    return None if None in counts else max(count or 0 for count in counts)


def judge(subject: Subject, trials: list[Trial]) -> Verdict:
    def verdict(status: str, reason: str, basis: str | None = None) -> Verdict:
        return Verdict(subject, status, reason, trials, basis)

    if not trials:
        return verdict(NOT_CHECKED, "the command never launched it")
    if objected := next((trial for trial in trials if trial.objection), None):
        return verdict(REJECTED, f"at {objected.label} the rewrite {objected.objection}")
    passed = [trial for trial in trials if not trial.obstacle]
    covered = {trial.group for trial in passed}
    for trial in trials:
        statuses = {compiled.status for compiled in trial.compiled or ()}
        # Where the original overflows, or its flags contradict each other, there is nothing to break.
        excused = passed and "crashed" not in statuses and ("overflow" in statuses or trial.group in covered)
        if trial.obstacle and (not excused or (trial.run and trial.run.obstacle)):
            return verdict(NOT_CHECKED, f"at {trial.label} {trial.obstacle}")
    reached = [
        [count != 0 for count in trips_of(subject, trial)]
        for trial in passed
        if not trial.compiled or trial.compiled[0].fingerprint != trial.compiled[1].fingerprint
    ]
    if not reached or not all(map(any, zip(*reached, strict=True))):
        return verdict(NOT_CHECKED, "none of these arguments reach all of the rewritten code")
    parts = {"compiled": any(trial.compiled for trial in passed), "run": any(trial.run for trial in passed)}
    basis = " and ".join(name for name, done in parts.items() if done)
    devices = ", ".join(dict.fromkeys(trial.run.device for trial in passed if trial.run))
    reason = f"{basis} on {devices}" if devices else "compiled only"
    return verdict(PROVED, reason if parts["compiled"] else f"{reason}; not compiled for Ascend", basis)
