"""Verifying a fix from its source alone, with Ascend's compiler."""

from __future__ import annotations

from ascend_reduce_lint.toolchain.compiler import Compiler
from ascend_reduce_lint.toolchain.model.launch import modelled
from ascend_reduce_lint.ub.settings import Numbers, shrunk
from ascend_reduce_lint.verify.compiling import Launch, Versions
from ascend_reduce_lint.verify.configurations import Case, Stated, cases_of
from ascend_reduce_lint.verify.ladders import Ladder
from ascend_reduce_lint.verify.problems import LACKS_ROOM, Cause, NotCheckable, Problem
from ascend_reduce_lint.verify.stand_ins import long_length
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.trials import Trial
from ascend_reduce_lint.verify.verdicts import Verdict, judge


def verify_source(subject: Subject, stated: Stated, compiler: Compiler) -> Verdict:
    try:
        cases = [case for entry in subject.entries for case in cases_of(subject, entry, stated)]
    except NotCheckable as error:
        return Verdict(subject, [], error.problem)
    if not cases:
        return Verdict(subject, [], Problem(Cause.NO_CALLER, "no kernel of this file launches it"))
    versions = Versions(subject, compiler)
    return with_largest_fit(judge(subject, trials_of(cases, versions)), versions)


def trials_of(cases: list[Case], versions: Versions) -> list[Trial]:
    """Every case of known sizes, and the others up to the first objection: searching them takes many compiles."""
    trials: dict[str, Trial] = {}

    def add(case: Case, launch: Launch, typical: bool) -> Trial:
        (pair,) = versions.pairs([launch])
        loaded = long_length(launch.sizes)
        before, after = (modelled(compiled, launch.integers, (1,), loaded) for compiled in pair)
        trial = Trial(launch, pair, None, (before, after), int(typical), case.group)
        return trials.setdefault(repr((launch.entry.function.node.lineno, launch.signature)), trial)

    def search(case: Case, alone: str | None = None) -> bool:
        """Whether the case runs the rewritten code, and nothing is found against it."""
        for launch in Ladder(case, versions, alone).launches():
            trial = add(case, launch, not case.strided and not alone)
            if trial.problem or (
                not trial.changes_code and set(versions.subject.trips(launch.entry, launch.numbers)) == {0}
            ):
                return False
        return True

    fixed = [(case, Ladder(case, versions).first()) for case in cases if not case.strided and not case.ranging]
    versions.pairs([launch for _, launch in fixed])  # side by side
    for case, launch in fixed:
        add(case, launch, True)
    reshaped = set()
    for case in sorted(cases, key=lambda case: bool(case.strided)):
        if any(trial.objects for trial in trials.values()):
            break
        # Tiles of other proportions are tried for one setting of the flags.
        if (case.ranging or case.strided) and search(case) and len(case.ranging) > 1 and case.group not in reshaped:
            reshaped.add(case.group)
            for name in case.ranging:
                search(case, name)
    return list(trials.values())


def with_largest_fit(verdict: Verdict, versions: Versions) -> Verdict:
    """Halve the block until the rewrite compiles and keeps whatever double buffering the original has."""
    if not (verdict.culprit and verdict.problem and verdict.problem.cause in LACKS_ROOM):
        return verdict
    sizes = dict(verdict.culprit.launch.sizes)
    unfit = [trial.launch for trial in verdict.trials if trial.objects and trial.launch.sizes == sizes]

    def fits(smaller: Numbers) -> bool:
        return all(
            after.status == "ok" and after.double_buffered >= before.double_buffered
            for before, after in versions.pairs([launch.resized(smaller) for launch in unfit])
        )

    changed = shrunk(sizes, fits)
    return verdict._replace(largest_fit=sizes | changed) if changed else verdict
