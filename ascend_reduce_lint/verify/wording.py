"""The words for a verdict: why, and what to do next."""

from __future__ import annotations

from ascend_reduce_lint.verify.problems import Cause
from ascend_reduce_lint.verify.trials import spelled_out
from ascend_reduce_lint.verify.verdicts import Status, Verdict

_REPORT = "leave the kernel as it is, and please report this"
_SMALLER = "use smaller tiles, or state your own sizes with `--assume NAME=SIZE`"
_LAUNCHES = "verify real launches: `verify -- COMMAND`"
_NEXT_STEPS = {
    Cause.DIFFERS: _REPORT,
    Cause.BROKEN: _REPORT,
    Cause.OVERFLOWS: _SMALLER,
    Cause.SINGLE_BUFFERED: _SMALLER,
    Cause.SLOWER: "leave the kernel as it is, and add a `# noqa`, unless its real lengths are longer",
    Cause.UNKNOWN_ARGUMENT: f"state it with `--signature NAME=TYPE` or `NAME=VALUE`, or {_LAUNCHES}",
    Cause.NO_CALLER: "put a kernel that calls it in its file",
    Cause.ORIGINAL_BROKEN: f"correct any type with `--signature NAME=TYPE`, or {_LAUNCHES}",
    Cause.ORIGINAL_OVERFLOWS: "state the real dtype, sizes and strides with `--dtype`, `--assume` and `--signature`",
    Cause.COMPILER_CRASHED: "raise `--timeout`, or state smaller sizes with `--assume NAME=SIZE`",
    Cause.NOT_REACHED: "launch it with, or state with `--signature` and `--dtype`, arguments that run its loops",
    Cause.NEVER_LAUNCHED: "give a command that launches it, or leave the command out to verify it from the source",
    Cause.ORIGINAL_RAISED: "mend the kernel or its launch",
    Cause.NOT_COMPARED: "leave the command out to verify it from the source",
    Cause.CAP_NOT_COMPILED: "launch it at that size, or state your own with `--assume NAME=SIZE`",
    Cause.NO_GAIN: "leave the kernel as it is, unless its real lengths are longer",
    Cause.GAIN_UNKNOWN: "time it on an NPU: `verify --fix -- COMMAND`",
}


def basis_of(verdict: Verdict) -> str | None:
    passed = [trial for trial in verdict.trials if not trial.problem]
    parts = {"compiled": any(trial.compiled for trial in passed), "run": any(trial.run for trial in passed)}
    return " and ".join(name for name, done in parts.items() if done) if verdict.status is Status.PROVED else None


def reason_of(verdict: Verdict) -> str:
    problem, launch = verdict.problem, verdict.culprit.launch if verdict.culprit else None
    if not problem or verdict.status is Status.PROVED:
        devices = ", ".join(dict.fromkeys(t.run.device for t in verdict.trials if t.run and not t.problem))
        reason = f"{basis_of(verdict)} on {devices}" if devices else "compiled only"
        reason += "" if any(trial.compiled for trial in verdict.trials) else "; not compiled for Ascend"
        return f"{reason}; {problem.text if problem else verdict.gain}"
    reason = f"at {launch.label} {problem.text}" if launch and launch.label else problem.text
    if launch and verdict.largest_fit:
        smaller = {name: size for name, size in verdict.largest_fit.items() if size != launch.sizes[name]}
        reason += f"; it fits at {spelled_out(smaller)}"
    if launch and problem.cause is Cause.ORIGINAL_BROKEN:
        reason += f" (with {spelled_out(launch.signature.types)})"
    return reason


def next_step_of(verdict: Verdict) -> str | None:
    if verdict.culprit and verdict.largest_fit:
        launch = verdict.culprit.launch
        name = launch.entry.function.name
        facts = [f"--assume {name}.{size}={number}" for size, number in verdict.largest_fit.items()]
        facts += [f"--signature {stride}=1" for stride in launch.strided]
        return f"keep its sizes within {spelled_out(verdict.largest_fit)}, and say so with `{' '.join(facts)}`"
    return _NEXT_STEPS[verdict.problem.cause] if verdict.problem else None
