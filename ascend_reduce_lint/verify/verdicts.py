"""From trials to a verdict. Not checked never counts as proved, and proved is not yet a gain."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from ascend_reduce_lint.toolchain.model.launch import Bound
from ascend_reduce_lint.verify.gains import Gain, gain_of
from ascend_reduce_lint.verify.problems import OBJECTIONS, Cause, Problem
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.trials import Trial


class Status(str, Enum):
    PROVED = "proved"
    REJECTED = "rejected"
    NOT_CHECKED = "not checked"


class Verdict(NamedTuple):
    subject: Subject
    trials: list[Trial]
    problem: Problem | None = None  # why the fix is not to be applied
    culprit: Trial | None = None  # where that showed
    gain: Gain | None = None
    largest_fit: Mapping[str, int] | None = None

    @property
    def status(self) -> Status:
        if not self.problem or self.problem.cause in (Cause.NO_GAIN, Cause.GAIN_UNKNOWN):
            return Status.PROVED
        return Status.REJECTED if self.problem.cause in OBJECTIONS else Status.NOT_CHECKED


def judge(subject: Subject, trials: list[Trial]) -> Verdict:
    passed = [trial for trial in trials if not trial.problem]
    covered = {trial.group for trial in passed}
    unexcused = (trial for trial in trials if trial.problem and not _is_excused(trial, covered))
    if culprit := min(unexcused, key=lambda trial: not trial.objects, default=None):
        return Verdict(subject, trials, culprit.problem, culprit)
    reaching = [trial for trial in passed if trial.changes_code]
    counts = [subject.trips(trial.launch.entry, trial.launch.numbers) for trial in reaching]
    if not counts or any(set(each) == {0} for each in zip(*counts, strict=True)):
        unreached = Problem(Cause.NOT_REACHED, "none of these arguments reach all of the rewritten code")
        return Verdict(subject, trials, unreached)
    gain = gain_of(reaching)
    once = all(count in (0, 1) for trial, each in zip(reaching, counts, strict=True) if trial.weight for count in each)
    return Verdict(subject, trials, _shortfall(gain, reaching, once), gain=gain)


def _is_excused(trial: Trial, covered: set[object]) -> bool:
    """Where the original overflows, or its flags contradict each other, there is nothing to break."""
    cause = trial.problem and trial.problem.cause
    if cause in (Cause.ORIGINAL_OVERFLOWS, Cause.ORIGINAL_RAISED, Cause.NEVER_LAUNCHED):
        return bool(covered)
    return cause is Cause.ORIGINAL_BROKEN and trial.group in covered


def _shortfall(gain: Gain | None, trials: list[Trial], once: bool) -> Problem | None:
    if gain and gain.pays:
        return None
    why = "; the loop runs once" * once
    estimates = [estimate for trial in trials if trial.weight for estimate in trial.estimates or ()]
    if gain and gain.loses:
        return Problem(Cause.SLOWER, f"the rewrite is slower ({gain}){why}")
    if not gain and not once:
        reason = next((each.reason for each in estimates if each.reason), "there is no listing of Ascend's to model")
        return Problem(Cause.GAIN_UNKNOWN, f"its gain is unknown: {reason}")
    if shared := [each.bound.value for each in estimates if each.bound in (Bound.L2, Bound.HBM) and each.bound]:
        why = why or f"; the {shared[0]} bounds the time"
    return Problem(Cause.NO_GAIN, "it gains nothing" + (f" ({gain})" if gain else "") + why)
