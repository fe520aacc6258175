"""`ascend-reduce-lint verify`"""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ascend_reduce_lint.cli.options import configuration_from, items_of, pairs_of, settings_options, warn_of_idle_sizes
from ascend_reduce_lint.engine.discovery import discover
from ascend_reduce_lint.errors import MissingRequirement, SettingsError, suggestion
from ascend_reduce_lint.report.terminal import counted, shown_path, write_error

if TYPE_CHECKING:
    from ascend_reduce_lint.verify.configurations import Stated
    from ascend_reduce_lint.verify.subjects import Subject
    from ascend_reduce_lint.verify.verdicts import Verdict

_LONGEST_TIMEOUT = 1_000_000
_TYPES = ["fp32", "fp16", "bf16", "fp64", "i1", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]


class _WithCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        if split == len(args) - 1:
            raise click.UsageError("give a command after --", ctx)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = args[split + 1 :]
        return rest


def _seconds(_: click.Context, __: click.Parameter, seconds: float) -> float:
    if not 0 < seconds <= _LONGEST_TIMEOUT:  # NaN too
        raise click.BadParameter(f"{seconds:g} is not a number of seconds above 0 and up to {_LONGEST_TIMEOUT}")
    return seconds


def _type_named(text: str) -> str:
    """Triton's short name, also for "bfloat16" or "int8"."""
    short = re.sub(
        r"^(bfloat|float|uint|int)(?=\d)", lambda m: {"bfloat": "bf", "float": "fp"}.get(m[0], m[0][0]), text
    )
    if short not in _TYPES:
        raise SettingsError(f"unknown type {text!r}{suggestion(text, _TYPES)}")
    return short


def _stated(dtypes: tuple[str, ...], signature: tuple[str, ...]) -> Stated:
    import ast

    from ascend_reduce_lint.verify.configurations import Stated

    types: dict[str, str] = {}
    constants: dict[str, Any] = {}
    for name, text in pairs_of(signature).items():
        if text.startswith("tl."):
            long = re.sub(r"^i", "int", re.sub(r"^u", "uint", _type_named(text[3:])))
            constants[name] = {"dtype": long}
            continue
        try:
            constants[name] = json.loads(json.dumps(ast.literal_eval(text)))
        except (ValueError, SyntaxError, TypeError):
            types[name] = "*" * text.startswith("*") + _type_named(text.removeprefix("*"))
    return Stated(tuple(map(_type_named, items_of(dtypes))) or ("fp32",), types, constants)


@click.command(cls=_WithCommand)
@click.argument("paths", nargs=-1, metavar="[PATHS]... [-- COMMAND]")
@click.option("--fix", is_flag=True, help="Apply the proved fixes that gain, unsafe ones included.")
@click.option("--dtype", multiple=True, metavar="TYPES", help="The data's type, such as bf16. Default: fp32.")
@click.option("--signature", multiple=True, metavar="NAME=TYPE", help="State a parameter: x=*bf16, n=i64, FLAG=True.")
@click.option("--timeout", type=float, callback=_seconds, default=120, help="Seconds for one compile.")
@click.option("--output-format", type=click.Choice(["full", "json"]), default="full")
@settings_options
def verify(paths: tuple[str, ...], command: list[str], **options: Any) -> None:
    """Prove the fixes in PATHS on your own kernels. Unlike linting, this runs your code.

    Alone, it compiles each kernel before and after its fix with Ascend's compiler, models the time of both, and needs
    no NPU. With `-- COMMAND` it runs that command, and compares both versions on copies of each launch's arguments.
    The target is this machine's NPU, unless --target or a setting names one.

    Exits 1 when a fix is rejected, and 2 when nothing could be checked or the command failed.
    """
    from concurrent.futures import ThreadPoolExecutor

    from ascend_reduce_lint.report.progress import tracked
    from ascend_reduce_lint.toolchain import compiler, devices
    from ascend_reduce_lint.ub.targets import DEFAULT
    from ascend_reduce_lint.verify import files, from_launches, from_source, showing
    from ascend_reduce_lint.verify.command import run_watched
    from ascend_reduce_lint.verify.verdicts import Status

    stated, as_json = _stated(options["dtype"], options["signature"]), options["output_format"] == "json"
    if not command and not compiler.is_installed():
        raise MissingRequirement(f"Ascend's compiler (triton-ascend 3.6) is not installed; run {compiler.INSTALL}")
    failed: list[str] = []

    def on_error(path: str, message: str) -> None:
        write_error(f"{shown_path(path)}: {message}")
        failed.append(path)

    scripts = [word for word in command if word.endswith(".py") and os.path.isfile(word)]
    configuration = configuration_from(options, (not options["target"] and devices.attached_chip()) or DEFAULT)
    found = discover(list(paths) or [".", *scripts], configuration)
    warn_of_idle_sizes(configuration, ((file.path, None) for file in found))
    fixable = files.fixable_files(found, configuration, on_error)
    subjects = [subject for file in fixable for subject in file.subjects]
    status, records = run_watched(command, from_launches.watch_list(subjects), as_json) if command else (0, [])
    with ExitStack() as stack:
        ascend = stack.enter_context(compiler.Compiler(options["timeout"])) if compiler.is_installed() else None

        def judged(subject: Subject) -> Verdict:
            if ascend and not command:
                return from_source.verify_source(subject, stated, ascend)
            number = subjects.index(subject)
            return from_launches.verify_launches(subject, [r for r in records if r["subject"] == number], ascend)

        # A search compiles one size after another. Files share no analysis, so they can go side by side.
        threads = ThreadPoolExecutor(os.cpu_count())
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        pending = chain.from_iterable(threads.map(lambda file: list(map(judged, file.subjects)), fixable))
        verdicts = showing.ranked(list(tracked(pending, len(subjects), "Verifying")))
    if status:
        write_error(f"the command exited with status {status}" + (", so no fix is applied" if options["fix"] else ""))
    gaining = {verdict.subject for verdict in verdicts if not verdict.problem and not status}
    applied = {s for file in fixable for s in files.apply(file, gaining, on_error)} if options["fix"] else None
    if as_json:
        click.echo(json.dumps([showing.as_json(verdict, applied) for verdict in verdicts], indent=1))
    else:
        showing.show(verdicts, applied)
    if silenced := sum(file.silenced for file in fixable):
        click.echo(f"Skipped {counted(silenced, 'finding')} that `noqa` hides.", err=as_json)
    statuses = {verdict.status for verdict in verdicts}
    nothing_checked = statuses <= {Status.NOT_CHECKED} and bool(command or verdicts)
    sys.exit(2 if status or failed or nothing_checked else int(Status.REJECTED in statuses))
