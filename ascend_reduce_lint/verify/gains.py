"""How much time a fix saves over its trials."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from ascend_reduce_lint.verify.trials import Trial

_NO_CHANGE = 0.01


class Evidence(str, Enum):
    MEASURED = "measured"
    MODELLED = "modelled"


class Gain(NamedTuple):
    evidence: Evidence
    before: float  # microseconds
    after: float

    @property
    def speedup(self) -> float:
        return self.before / self.after

    @property
    def saved(self) -> float:
        return self.before - self.after

    @property
    def pays(self) -> bool:
        return self.speedup > 1 + _NO_CHANGE

    @property
    def loses(self) -> bool:
        return self.speedup < 1 - _NO_CHANGE

    def __str__(self) -> str:
        return f"{self.speedup:.2f}x {self.evidence.value}"


def _beyond_noise(trial: Trial) -> tuple[float, float] | None:
    if not (trial.run and trial.run.times):
        return None
    before, after = trial.run.times
    apart = after.slowest < before.fastest or before.slowest < after.fastest
    return before.median, after.median if apart else before.median


def gain_of(trials: list[Trial]) -> Gain | None:
    """Over all the launches of a command, or for the mean trial from the source.

    An NPU's times count first. A GPU's say less about Ascend than the model does.
    """
    counted = [trial for trial in trials if trial.weight]
    on_npu = [trial for trial in counted if trial.run and trial.run.device == "npu"]
    for evidence, times in (
        (Evidence.MEASURED, [(trial.weight, _beyond_noise(trial)) for trial in on_npu]),
        (Evidence.MODELLED, [(trial.weight, trial.modelled) for trial in counted]),
        (Evidence.MEASURED, [(trial.weight, _beyond_noise(trial)) for trial in counted]),
    ):
        if known := [(weight * pair[0], weight * pair[1]) for weight, pair in times if pair]:
            shares = 1 if any(trial.run for trial in counted) else len(known)
            before, after = (sum(column) / shares for column in zip(*known, strict=True))
            return Gain(evidence, before, after)
    return None
