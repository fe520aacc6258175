"""Verifying fixes on the launches of the user's own command."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from ascend_reduce_lint.toolchain.bundle import definition
from ascend_reduce_lint.toolchain.compiler import Compiler, Signature
from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.verify.command import run_watched
from ascend_reduce_lint.verify.from_source import compile_pairs, label_of, with_largest_fit
from ascend_reduce_lint.verify.journal import Record
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.verdicts import Run, Trial, Verdict, judge


def _watch_list(subjects: list[Subject]) -> dict[str, list[Record]]:
    """For each function that may be launched, by file and first row: the fixes that it runs."""
    watched: dict[str, list[Record]] = {}
    for number, subject in enumerate(subjects):
        source, path = subject.lint.source, os.path.realpath(subject.path)
        texts = [subject.new, *(definition(source, user.node) for user in subject.users[1:])]
        sources = [(user.name, text) for user, text in zip(subject.users, texts, strict=True)]
        for place, user in enumerate(subject.users):
            reachable = " ".join(entry["source"] for entry in subject.bundles(user)[0])
            facts = {"follows_addresses": "pointer_type" in reachable, "has_atomics": "atomic_" in reachable}
            entry = {"subject": number, "user": place, "name": user.name, "sources": sources, **facts}
            watched.setdefault(f"{path}:{user.node.decorator_list[0].lineno}", []).append(entry)
    return watched


def run_command(command: Sequence[str], subjects: list[Subject], quiet: bool) -> tuple[int, list[Record]]:
    """Its exit status, and a record of each launch that was compared. `quiet` keeps standard output for us."""
    status, records = run_watched(command, _watch_list(subjects), quiet)
    return status, [record for record in records if record["run"]]


def verify_launches(subject: Subject, records: list[Record], compiler: Compiler | None) -> Verdict:
    trials, compiles = [], {}
    unfit = None
    for record in records:
        if "signature" not in record:
            trials.append(Trial("its first launch", {}, run=Run(**record["run"])))
            continue
        signature = Signature(*record["signature"])
        entry = subject.lint.program.trace(subject.users[record["user"]])
        run = Run(**record["run"])
        run = run._replace(times=run.times and (Timing(*run.times[0]), Timing(*run.times[1])))
        key = json.dumps([record["user"], signature])
        if compiler and entry and key not in compiles:
            (compiles[key],) = compile_pairs(subject, entry, [signature], compiler)
        kinds = dict.fromkeys(kind[1:] for kind in signature.types.values() if kind.startswith("*"))
        trial = Trial(label_of(signature.constants, *kinds), record["numbers"], compiles.get(key), run, key)
        # A kernel that ran, but that we cannot cut out of its package, is judged by its run.
        if trial.compiled and trial.compiled[0].status == "rejected":
            trial = trial._replace(compiled=None)
        trials.append(trial)
        if trial.objection and entry and not unfit:
            unfit = (
                entry,
                {n: signature.constants[n] for n in Footprint(entry).names if n in signature.constants},
                [signature],
            )
    verdict = judge(subject, trials)
    return with_largest_fit(verdict, *unfit, compiler) if unfit and compiler else verdict
