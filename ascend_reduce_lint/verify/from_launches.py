"""Verifying fixes on the launches of the user's own command."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ascend_reduce_lint.toolchain.bundle import definition
from ascend_reduce_lint.toolchain.compiler import Compiler, Signature
from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.toolchain.model.launch import modelled
from ascend_reduce_lint.verify.compiling import Launch, Versions
from ascend_reduce_lint.verify.configurations import Case, cases_like, data_types
from ascend_reduce_lint.verify.from_source import trials_of, with_largest_fit
from ascend_reduce_lint.verify.journal import Record
from ascend_reduce_lint.verify.problems import Cause, Problem
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.trials import Run, Trial, spelled_out
from ascend_reduce_lint.verify.verdicts import Status, Verdict, judge


def watch_list(subjects: list[Subject]) -> dict[str, list[Record]]:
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


def verify_launches(subject: Subject, records: list[Record], compiler: Compiler | None) -> Verdict:
    if not records:
        return Verdict(subject, [], Problem(Cause.NEVER_LAUNCHED, "the command never launched it"))
    versions = Versions(subject, compiler) if compiler else None
    trials = [_trial(subject, record, versions) for record in records]
    verdict = judge(subject, trials)
    if verdict.status is Status.PROVED and (cases := list(_not_launched(subject, trials))):
        at_caps = [trial._replace(weight=0) for trial in trials_of(cases, versions)] if versions else []
        compiled = [trial for trial in at_caps if _can_be_cut_out(trial)]
        verdict = judge(subject, trials + compiled)
        if not compiled and not subject.public.safe:
            allowed = spelled_out({name: int(bound.high) for name, bound in cases[0].ranges.items()})
            text = f"the file allows {allowed}, which was neither launched nor compiled"
            return verdict._replace(problem=Problem(Cause.CAP_NOT_COMPILED, text))
    return with_largest_fit(verdict, versions) if versions else verdict


def _trial(subject: Subject, record: Record, versions: Versions | None) -> Trial:
    entry = subject.lint.program.trace(subject.users[record["user"]])
    assert entry
    signature = Signature(*record.get("signature", ({}, {})))
    label = ", ".join(filter(None, [spelled_out({**signature.constants, **signature.options}), data_types(signature)]))
    sizes = {name: signature.constants[name] for name in subject.tile_sizes(entry) if name in signature.constants}
    launch = Launch(entry, signature, label, sizes, record.get("numbers", {}))
    fields = record["run"]
    problem = Problem(Cause(fields["problem"][0]), fields["problem"][1]) if "problem" in fields else None
    times = (Timing(*fields["times"][0]), Timing(*fields["times"][1])) if "times" in fields else None
    trial = Trial(launch, run=Run(fields["device"], fields["error"], problem, times), weight=record.get("launches", 1))
    if not versions or "signature" not in record:
        return trial
    (pair,) = versions.pairs([launch])
    compiled = trial._replace(compiled=pair, group=repr(signature))
    if "grid" in record:
        before, after = (modelled(each, launch.integers, record["grid"]) for each in pair)
        compiled = compiled._replace(estimates=(before, after))
    return compiled if _can_be_cut_out(compiled) else trial


def _can_be_cut_out(trial: Trial) -> bool:
    """A kernel that ran, but does not compile outside its package, is judged by its run."""
    return bool(trial.compiled and trial.compiled[0].status != "rejected")


def _not_launched(subject: Subject, trials: list[Trial]) -> Iterator[Case]:
    """The sizes that the file allows beyond those launched, for each kind of launch."""
    kinds: dict[str, list[Launch]] = {}
    for trial in trials:
        if not trial.problem:
            launch = trial.launch
            rest = launch.resized(dict.fromkeys(launch.sizes, 0)).signature
            kinds.setdefault(repr((launch.entry.function.node.lineno, rest)), []).append(launch)
    for launches in kinds.values():
        largest = max(launches, key=lambda launch: tuple(launch.sizes.values()))
        for case in cases_like(subject, largest):
            if not any(all(b.high == each.sizes.get(name) for name, b in case.ranges.items()) for each in launches):
                yield case
