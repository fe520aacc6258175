"""The verdicts, for people and as JSON."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from rich.text import Text

from ascend_reduce_lint.report.terminal import printable, shown_path
from ascend_reduce_lint.toolchain import tables
from ascend_reduce_lint.toolchain.instructions import compiled_json
from ascend_reduce_lint.verify.verdicts import NOT_CHECKED, PROVED, REJECTED, Trial, Verdict, trips_of

_STYLES = {PROVED: "green", REJECTED: "bold red", NOT_CHECKED: "yellow"}
_MAX_ROWS = 12


def _trip_count(verdict: Verdict, trial: Trial) -> int | None:
    counts = trips_of(verdict.subject, trial) if trial.run else [None]
    return None if None in counts else max(count or 0 for count in counts)


def _run_cells(verdict: Verdict, trial: Trial) -> list[str]:
    run, trips = trial.run, _trip_count(verdict, trial)
    return [
        "?" if trips is None else "1 (gains nothing)" if trips == 1 else str(trips),
        f"{run.error:.1e}" if run and not run.obstacle else "-",
        f"{' > '.join(map(tables.time_cell, run.times))} ({trial.speedup:.2f}x)" if run and run.times else "-",
    ]


def show(verdicts: list[Verdict], fixed: int | None) -> None:
    console = tables.console()
    for verdict in verdicts:
        function = verdict.subject.function
        place = printable(f"{shown_path(verdict.subject.path)}:{function.node.lineno}: {function.name}: ")
        status = (verdict.status, _STYLES[verdict.status])
        console.print(Text.assemble(place, status, printable(f": {verdict.reason}")), soft_wrap=True)
        trials = sorted(verdict.trials, key=lambda trial: not trial.objection)[:_MAX_ROWS]
        compiled, ran = any(trial.compiled for trial in trials), any(trial.run for trial in trials)
        columns = ["before > after, at", *tables.COMPILER_COLUMNS * compiled, *("trips", "error", "microseconds") * ran]
        rows = [
            [
                trial.label,
                *(tables.compiler_cells(*trial.compiled) if trial.compiled else "------" * compiled),
                *(_run_cells(verdict, trial) if ran else ()),
            ]
            for trial in trials
        ]
        if rows:
            console.print(tables.table("", columns, rows))
        if len(verdict.trials) > len(rows):
            console.print(f"... and {len(verdict.trials) - len(rows)} more, which the JSON output lists.")
    counts = Counter(verdict.status for verdict in verdicts)
    tally = (
        ", ".join(f"{counts[status]} {status}" for status in _STYLES) if verdicts else "No kernel has a fix to verify"
    )
    console.print(f"{tally}." + ("" if fixed is None else f" Applied {fixed}."))


def _trial_json(verdict: Verdict, trial: Trial) -> dict[str, Any]:
    run = trial.run
    return {
        "label": trial.label,
        "arguments": {
            k: v if not isinstance(v, float) or math.isfinite(v) else str(v) for k, v in trial.numbers.items()
        },
        "compiler": trial.compiled and compiled_json(*trial.compiled),
        "device": run and run.device,
        "equal": None if not run or run.obstacle else not run.difference,
        "error": run.error if run and math.isfinite(run.error) else None,
        "trips": _trip_count(verdict, trial),
        "microseconds": run and run.times and {"before": run.times[0]._asdict(), "after": run.times[1]._asdict()},
        "speedup": trial.speedup,
        "problem": trial.objection or trial.obstacle,
    }


def as_json(verdict: Verdict, applied: bool) -> dict[str, Any]:
    subject = verdict.subject
    return {
        "filename": subject.path,
        "kernel": subject.function.name,
        "row": subject.function.node.lineno,
        "codes": sorted({site.code for site in subject.sites}),
        "applicability": subject.fix.public.applicability,
        "verdict": verdict.status,
        "basis": verdict.basis,
        "reason": verdict.reason,
        "largest_fit": verdict.largest_fit,
        "applied": applied,
        "trials": [_trial_json(verdict, trial) for trial in verdict.trials],
    }
