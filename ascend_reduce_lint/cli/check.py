"""`ascend-reduce-lint [check]`"""

from __future__ import annotations

import gc
import os
import sys
from typing import Any, TextIO

import click

from ascend_reduce_lint.cli.options import configuration_from, settings_options, warn_of_idle_sizes
from ascend_reduce_lint.engine.discovery import discover
from ascend_reduce_lint.engine.findings import FileReport
from ascend_reduce_lint.engine.jobs import Mode, Outcome, work
from ascend_reduce_lint.engine.runner import Outcomes, Runner
from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.report import text
from ascend_reduce_lint.report.terminal import counted, shown_path, write, write_error, write_warning
from ascend_reduce_lint.source.reading import MAX_SCANNED_BYTES, WALKED

_TEXT_FORMATS = {"full": text.full, "concise": text.concise}
_WHOLE_FORMATS = ("github", "gitlab", "sarif", "markdown")


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--fix", is_flag=True, help="Rewrite the kernels whose fixes are safe.")
@click.option("--diff", is_flag=True, help="Print the fixes as a diff, and write nothing.")
@click.option("--unsafe-fixes/--no-unsafe-fixes", default=None, help="Include the fixes that may not fit the UB.")
@click.option("--output-format", type=click.Choice([*_TEXT_FORMATS, "json", *_WHOLE_FORMATS]), default="full")
@click.option("--statistics", is_flag=True, help="Count the findings of each rule.")
@click.option("--add-noqa", is_flag=True, help="Silence every finding with a `# noqa` comment.")
@click.option("--changed-since", metavar="REF", help="Lint only the kernels that differ from this git commit.")
@settings_options
@click.option("--stdin-filename", metavar="PATH", help="Read standard input, as the file at this path.")
@click.option("-e", "--exit-zero", is_flag=True, help="Exit 0 even when findings remain.")
@click.option("-q", "--quiet", is_flag=True, help="Print findings and errors, and no summary.")
@click.option("-n", "--no-cache", is_flag=True, envvar="ASCEND_REDUCE_LINT_NO_CACHE", help="Leave the cache alone.")
@click.option("--cache-dir", metavar="PATH", envvar="ASCEND_REDUCE_LINT_CACHE_DIR", help="Keep the cache here.")
def check(paths: tuple[str, ...], **options: Any) -> None:
    """Lint PATHS (default: the current folder). Your code is read, never run.

    Exits 0 when clean or all fixed, 1 when findings remain, and 2 on a bad call or a file that cannot be checked.
    """
    from_stdin = paths == ("-",) or options["stdin_filename"] is not None
    if options["add_noqa"] and (options["fix"] or options["diff"]):
        raise click.UsageError("--add-noqa cannot be combined with --fix or --diff")
    if ("-" in paths or from_stdin) and paths not in ((), ("-",)):
        raise click.UsageError("standard input cannot be combined with paths")
    if from_stdin and options["changed_since"] is not None:
        raise click.UsageError("standard input cannot be combined with --changed-since")
    if options["statistics"] and (options["diff"] or options["output_format"] in _WHOLE_FORMATS):
        raise click.UsageError("--statistics goes with full, concise or json output, and not with --diff")
    configuration = configuration_from(options)
    mode: Mode = "add-noqa" if options["add_noqa"] else "fix" if options["fix"] or options["diff"] else "check"
    writes = not (options["diff"] or from_stdin)
    runner = Runner(configuration, mode, writes, not (options["no_cache"] or from_stdin), options["cache_dir"])
    stream = sys.stdout
    if from_stdin:
        reports = [_check_stdin(runner, options["stdin_filename"])]
        if mode != "check" and not options["diff"]:
            sys.stdout.buffer.write(reports[0].new or reports[0].data)
            sys.stdout.flush()  # before a summary can claim success
            stream = sys.stderr
    else:
        reports = _check_files(runner, list(paths) or ["."], options["changed_since"])

    for report in reports:
        for warning in report.warnings:
            write_warning(f"{shown_path(report.path)}: {warning}")
        if report.error:
            write_error(f"{shown_path(report.path)}: {report.error}")
    _print(reports, stream, options)
    remain = any(report.findings or (options["diff"] and report.changes) for report in reports)
    gc.freeze()  # or Python would search all that is loaded for cycles, only to exit
    sys.exit(2 if any(report.error for report in reports) else int(remain and not options["exit_zero"]))


def _check_files(runner: Runner, paths: list[str], changed_since: str | None) -> list[FileReport]:
    files = discover(paths, runner.configuration, WALKED)
    warn_of_idle_sizes(runner.configuration, ((file.path, None) for file in files))
    if changed_since is not None:
        from ascend_reduce_lint.engine import changes

        files = changes.changed_since(changed_since, paths, files)
    return runner.run(files, _tracked if sys.stderr.isatty() else None)


def _tracked(outcomes: Outcomes, total: int) -> Outcomes:
    from ascend_reduce_lint.report.progress import tracked

    return tracked(outcomes, total, "Checking")


def _check_stdin(runner: Runner, filename: str | None) -> FileReport:
    if filename == "":
        raise SettingsError("--stdin-filename is empty")
    try:
        with open(0, "rb", closefd=False) as stdin:
            data = stdin.read(-1 if runner.mode != "check" else MAX_SCANNED_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"cannot read standard input: {error.strerror}") from None
    job = runner.job(os.path.abspath(filename or "-"), data)
    warn_of_idle_sizes(runner.configuration, [(job.path, data)])
    return runner.finish(job, Outcome() if runner.configuration.skips_named(job.path) else work(job))


def _print(reports: list[FileReport], stream: TextIO, options: dict[str, Any]) -> None:
    output_format, changes = options["output_format"], sum(report.changes for report in reports)
    if options["add_noqa"]:
        write([[(f"Added {counted(changes, 'noqa directive')}.", "")]], sys.stderr)
    elif options["diff"]:
        _print_diffs(reports)
        sys.stdout.flush()
        left = sum(len(report.findings) for report in reports)
        write([[(f"Would fix {counted(changes, 'finding')}, and leave {left}.", "")]], sys.stderr)
    elif options["statistics"]:
        rows = text.statistics(reports)
        if output_format == "json":
            import json

            stream.write(json.dumps(rows, indent=2) + "\n")
        else:
            write(map(text.statistics_line, rows), stream)
    elif output_format in _TEXT_FORMATS:
        lines = [line for report in reports for line in _TEXT_FORMATS[output_format](report)]
        write(lines if options["quiet"] else [*lines, *text.summary(reports)], stream)
    else:
        from ascend_reduce_lint.report.machine import FORMATS

        stream.write(FORMATS[output_format](reports))


def _print_diffs(reports: list[FileReport]) -> None:
    from ascend_reduce_lint.report.diff import as_diff
    from ascend_reduce_lint.source.text import decode

    for report in (report for report in reports if report.new):
        if sys.stdout.isatty():
            lines = (
                as_diff(report).decode(decode(report.data, report.path)[1], "replace").replace("\r\n", "\n").split("\n")
            )
            colours = {"+": "green", "-": "red", "@": "cyan"}
            write(([(line, colours.get(line[:1], ""))] for line in lines), sys.stdout)
        else:
            sys.stdout.buffer.write(as_diff(report))
