"""The verdicts, for people and as JSON."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

from rich.console import Console
from rich.text import Text

from ascend_reduce_lint.report.terminal import counted, printable, shown_path
from ascend_reduce_lint.toolchain import tables
from ascend_reduce_lint.toolchain.instructions import compiled_json
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.trials import Trial
from ascend_reduce_lint.verify.verdicts import Status, Verdict
from ascend_reduce_lint.verify.wording import basis_of, next_step_of, reason_of

_STYLES = {Status.PROVED: "green", Status.REJECTED: "bold red", Status.NOT_CHECKED: "yellow"}
_MAX_ROWS = 12
_STALL = (
    "A stall warning is the compiler's: to save UB it lets a load or store reuse a buffer, so the transfer may wait "
    "for arithmetic. The modelled time counts such waits."
)


def ranked(verdicts: list[Verdict]) -> list[Verdict]:
    """The most time saved first, and those with no figure last."""
    return sorted(verdicts, key=lambda verdict: -verdict.gain.saved if verdict.gain else math.inf)


def _trip_count(verdict: Verdict, trial: Trial) -> int | None:
    counts = verdict.subject.trips(trial.launch.entry, trial.launch.numbers)
    return None if None in counts else max(count or 0 for count in counts)


def _place(subject: Subject) -> str:
    return f"{shown_path(subject.path)}:{subject.function.node.lineno}: {subject.function.name}"


def _saved(trial: Trial) -> float:
    before, after = trial.measured or trial.modelled or (0, 0)
    return trial.weight * (before - after)


def _cells(verdict: Verdict, trial: Trial) -> dict[str, str]:
    """By column, for those that it has something to say in."""
    run, trips = trial.run, _trip_count(verdict, trial)
    cells = {"before > after, at": trial.launch.label, "trips": "?" if trips is None else str(trips)}
    if trial.compiled:
        cells |= zip(tables.COMPILER_COLUMNS, tables.compiler_cells(*trial.compiled), strict=True)
    if trial.modelled:
        before, after = trial.modelled
        cells["modelled\nmicroseconds"] = f"{before:.1f} > {after:.1f} ({before / after:.2f}x)"
    if run:
        cells |= {"launches": str(trial.weight), "error": "-" if trial.equal is None else f"{run.error:.1e}"}
    if run and run.times:
        cells["measured\nmicroseconds"] = f"{' > '.join(map(tables.time_cell, run.times))} ({trial.speedup:.2f}x)"
    return cells


def _show_verdict(console: Console, verdict: Verdict) -> None:
    place, reason = printable(f"{_place(verdict.subject)}: "), printable(f": {reason_of(verdict)}")
    console.print(Text.assemble(place, (verdict.status.value, _STYLES[verdict.status]), reason), soft_wrap=True)
    trials = sorted(verdict.trials, key=lambda trial: (not trial.objects, -_saved(trial)))
    if rows := [_cells(verdict, trial) for trial in trials[:_MAX_ROWS] if trial.launch.label]:
        columns = dict.fromkeys(column for row in rows for column in row)
        console.print(tables.table("", columns, ([row.get(column, "-") for column in columns] for row in rows)))
    if len(trials) > _MAX_ROWS:
        console.print(f"... and {len(trials) - _MAX_ROWS} more, which the JSON output lists.")


def _next_step(verdict: Verdict, applied: Collection[Subject] | None) -> str | None:
    if verdict.problem or (applied is not None and verdict.subject in applied):
        return next_step_of(verdict)
    return "apply it with `verify --fix`" if applied is None else "run `verify --fix` again"


def show(verdicts: list[Verdict], applied: Collection[Subject] | None) -> None:
    """`applied` is None without `--fix`."""
    console = tables.console()
    for verdict in verdicts:
        _show_verdict(console, verdict)
    if any(trial.compiled for verdict in verdicts for trial in verdict.trials):
        console.print(_STALL, soft_wrap=True)
    rows: list[list[str | Text]] = [
        [
            _place(verdict.subject),
            Text(verdict.status.value, _STYLES[verdict.status]),
            *((f"{verdict.gain.saved:.1f}", str(verdict.gain)) if verdict.gain else ("-", "-")),
            _next_step(verdict, applied) or "applied",
        ]
        for verdict in verdicts
    ]
    if rows:
        console.print(tables.table("", ("fix", "verdict", "microseconds\nsaved", "speedup", "next step"), rows))
    console.print(_summary(verdicts, applied), soft_wrap=True)


def _summary(verdicts: list[Verdict], applied: Collection[Subject] | None) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    tally = ", ".join(f"{counts[status]} {status.value}" for status in Status)
    summary = f"{tally}." if verdicts else "No kernel has a fix to verify."
    if idle := sum(verdict.status is Status.PROVED and bool(verdict.problem) for verdict in verdicts):
        summary += f" No gain was shown for {idle} of the proved."
    if applied is None:
        return summary
    left = len(verdicts) - len(applied)
    rest = f"; {counted(left, 'fix is', 'fixes are')} NOT applied: see the next step for each" if left else ""
    return f"{summary} Applied {len(applied)} of {len(verdicts)}{rest}."


def _trial_json(verdict: Verdict, trial: Trial) -> dict[str, Any]:
    run, launch = trial.run, trial.launch
    arguments = launch.numbers if run else launch.signature.constants
    sides = ("before", "after")
    return {
        "label": launch.label,
        "arguments": {k: str(v) if isinstance(v, float) and not math.isfinite(v) else v for k, v in arguments.items()},
        "lengths": None if run else launch.integers,
        "options": launch.signature.options,
        "compiler": trial.compiled and compiled_json(*trial.compiled),
        "device": run and run.device,
        "launches": run and trial.weight,
        "equal": trial.equal,
        "error": run.error if run and math.isfinite(run.error) else None,
        "trips": _trip_count(verdict, trial),
        "microseconds": run and run.times and dict(zip(sides, (time._asdict() for time in run.times), strict=True)),
        "speedup": trial.speedup,
        "modelled_microseconds": trial.modelled and dict(zip(sides, trial.modelled, strict=True)),
        "modelled_speedup": trial.modelled_speedup,
        "problem": trial.problem and trial.problem.text,
    }


def as_json(verdict: Verdict, applied: Collection[Subject] | None) -> dict[str, Any]:
    subject, gain = verdict.subject, verdict.gain
    return {
        "filename": subject.path,
        "kernel": subject.function.name,
        "row": subject.function.node.lineno,
        "codes": subject.codes,
        "applicability": subject.public.applicability,
        "target": subject.lint.settings.target.chip,
        "verdict": verdict.status,
        "basis": basis_of(verdict),
        "cause": verdict.problem and verdict.problem.cause,
        "reason": reason_of(verdict),
        "next_step": _next_step(verdict, applied),
        "gain": gain and {"evidence": gain.evidence, "speedup": gain.speedup, "microseconds_saved": gain.saved},
        "largest_fit": verdict.largest_fit,
        "applied": subject in (applied or ()),
        "trials": [_trial_json(verdict, trial) for trial in verdict.trials],
    }
