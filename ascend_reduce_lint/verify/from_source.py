"""Verifying a fix from its source alone, with Ascend's compiler."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ascend_reduce_lint.fixes.grading import Numbers, shrunk, spelled
from ascend_reduce_lint.ir.values import Trace
from ascend_reduce_lint.toolchain.compiler import Compiler, Request, Signature
from ascend_reduce_lint.toolchain.instructions import Compiled
from ascend_reduce_lint.verify.configurations import Setting, Stated, settings_of
from ascend_reduce_lint.verify.signatures import NotInferred
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.verdicts import NOT_CHECKED, Trial, Verdict, judge


def compile_pairs(
    subject: Subject, entry: Trace, signatures: list[Signature], compiler: Compiler
) -> Iterator[tuple[Compiled, Compiled]]:
    bundles, chip = subject.bundles(entry.function), subject.lint.settings.target.chip
    results = compiler.compile([Request(bundle, signature, chip) for signature in signatures for bundle in bundles])
    return zip(results, results, strict=True)


def label_of(constants: Mapping[str, Any], *rest: str) -> str:
    shown = (f"{name}={value['dtype'] if isinstance(value, dict) else value}" for name, value in constants.items())
    return ", ".join([*shown, *rest])


def _trials(subject: Subject, entry: Trace, setting: Setting, compiler: Compiler) -> list[Trial]:
    group = f"{entry.function.name} {setting.sizes} {setting.dtype}"
    pairs = compile_pairs(subject, entry, setting.signatures, compiler)
    return [
        Trial(label_of(signature.constants, setting.dtype), signature.constants, pair, group=group)
        for signature, pair in zip(setting.signatures, pairs, strict=True)
    ]


def verify_source(subject: Subject, stated: Stated, compiler: Compiler) -> Verdict:
    guards = subject.guarding_flags
    try:
        settings = [(entry, s) for entry in subject.entries for s in settings_of(subject.lint, entry, stated, guards)]
    except NotInferred as reason:
        return Verdict(subject, NOT_CHECKED, str(reason), [])
    if not settings:
        return Verdict(subject, NOT_CHECKED, "no kernel of this file launches it", [])
    groups = [_trials(subject, entry, setting, compiler) for entry, setting in settings]
    verdict = judge(subject, [trial for group in groups for trial in group])
    if verdict.status == NOT_CHECKED and "does not compile" in verdict.reason:
        types = label_of(settings[0][1].signatures[0].types)
        return verdict._replace(reason=f"{verdict.reason} (inferred {types}; correct any with `--signature NAME=TYPE`)")
    for (entry, setting), group in zip(settings, groups, strict=True):
        if failing := [sig for sig, trial in zip(setting.signatures, group, strict=True) if trial.objection]:
            return with_largest_fit(verdict, entry, setting.sizes, failing, compiler)
    return verdict


def with_largest_fit(
    verdict: Verdict, entry: Trace, sizes: Numbers, signatures: list[Signature], compiler: Compiler
) -> Verdict:
    """Halve the block until the rewrite compiles and keeps whatever double buffering the original has."""

    def fits(trial: Numbers) -> bool:
        resized = [signature._replace(constants=signature.constants | trial) for signature in signatures]
        return trial != sizes and all(
            after.status == "ok" and after.double_buffered >= before.double_buffered
            for before, after in compile_pairs(verdict.subject, entry, resized, compiler)
        )

    lacks_room = "overflows" in verdict.reason or "double buffering" in verdict.reason
    if lacks_room and (smaller := shrunk(sizes, fits)):
        return verdict._replace(reason=f"{verdict.reason}; it fits at {spelled(smaller)}", largest_fit=sizes | smaller)
    return verdict
