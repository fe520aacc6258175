"""Verifying fixes on the launches of the user's own command."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ascend_reduce_lint
from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.toolchain.bundle import definition
from ascend_reduce_lint.toolchain.compiler import Compiler, Signature
from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.verify.from_source import compile_pairs, label_of, with_largest_fit
from ascend_reduce_lint.verify.subjects import Subject
from ascend_reduce_lint.verify.verdicts import Run, Trial, Verdict, judge

Record = dict[str, Any]

# Python runs this at the start of every process of the command. It loads our package from where it lies, so the
# command may use another environment, and its own import path stays as it was.
_SITECUSTOMIZE = """\
import importlib.machinery, importlib.util, sys

if sys.version_info >= (3, 10):
    spec = importlib.util.spec_from_file_location("ascend_reduce_lint", {package!r})
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("ascend_reduce_lint.verify.hook").install({folder!r})
sys.path.remove({folder!r})
own = importlib.machinery.PathFinder.find_spec("sitecustomize")
if own:
    sys.modules["sitecustomize"] = importlib.util.module_from_spec(own)
    own.loader.exec_module(sys.modules["sitecustomize"])
"""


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
    with tempfile.TemporaryDirectory() as folder:
        start_up = _SITECUSTOMIZE.format(package=ascend_reduce_lint.__file__, folder=folder)
        Path(folder, "sitecustomize.py").write_text(start_up, encoding="utf-8")
        Path(folder, "watched.json").write_text(json.dumps(_watch_list(subjects)), encoding="utf-8")
        search_path = os.pathsep.join(filter(None, (folder, os.environ.get("PYTHONPATH"))))
        try:
            done = subprocess.run(command, env=os.environ | {"PYTHONPATH": search_path}, stdout=2 if quiet else None)
        except OSError as error:
            raise SettingsError(f"cannot run {command[0]}: {error.strerror}") from None
        texts = (path.read_text(encoding="utf-8") for path in sorted(Path(folder).glob("*.jsonl")))
        # A process that was killed may leave its last line unfinished.
        return done.returncode, [json.loads(line) for text in texts for line in text.split("\n")[:-1]]


def verify_launches(subject: Subject, records: list[Record], compiler: Compiler | None) -> Verdict:
    trials, compiles = [], {}
    unfit = None
    for record in records:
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
