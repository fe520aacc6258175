"""`ascend-reduce-lint bench`"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

_OUTPUT = click.Path(dir_okay=False, writable=True)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


@click.command()
@click.argument("names", nargs=-1)
@click.option("--device", type=click.Choice(["auto", "npu", "cuda", "cpu"]), default="auto", show_default=True)
@click.option("--target", metavar="CHIP", help=f"The chip to compile for.  [default: this machine's, or {DEFAULT}]")
@click.option("--full", is_flag=True, help="Model every block size. On an NPU, also time them and check every dtype.")
@click.option("--json", "json_path", type=_OUTPUT, help="Write all results to this file, as they come.")
@click.option("--plot", "plot_path", type=_OUTPUT, help="Draw the speedups in this .png, .svg or .pdf file.")
def bench(
    names: tuple[str, ...], device: str, target: str | None, full: bool, json_path: str | None, plot_path: str | None
) -> None:
    """Rewrite the reference kernels NAMES (default: all), and prove each equal and faster.

    On the cpu device kernels run in Triton's interpreter, and their times are modelled. Exits 1 when a rewrite is not
    equal. For your own kernels, see `verify`.
    """
    from ascend_reduce_lint.bench.suite import suite_files
    from ascend_reduce_lint.toolchain import compiler, devices, installing

    files, chip = suite_files(names), target_named(target or devices.attached_chip() or DEFAULT).chip
    for path in filter(None, (json_path, plot_path)):
        if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise SettingsError(f"cannot write {path}: its folder does not exist")
    if plot_path:
        if not plot_path.lower().endswith((".png", ".svg", ".pdf")):
            raise SettingsError("--plot takes a .png, .svg or .pdf file")
        installing.require("matplotlib", "run pip install matplotlib")
    device = devices.choose(device)

    from ascend_reduce_lint.bench import measuring, results, showing

    about = devices.describe(device)
    about.update(target=chip, tolerance=measuring.TOLERANCE)
    measured: list[results.Result] = []
    with ExitStack() as stack:
        ascend = stack.enter_context(compiler.Compiler()) if compiler.is_installed() else None
        for file in files:
            measured.append(results.measure(file, device, ascend, chip, full))
            complete = len(measured) == len(files)
            # A pipe can be written only once.
            if json_path and (complete or os.path.isfile(json_path) or not os.path.exists(json_path)):
                report = about | {"complete": complete, "kernels": [result.as_json() for result in measured]}
                with _writing(json_path):
                    Path(json_path).write_text(json.dumps(report, indent=1), encoding="utf-8")
            click.echo(f"[{len(measured)}/{len(files)}] {showing.summary(measured[-1])}", err=True)
    showing.show(measured, device, about["device_name"], chip)
    if plot_path:
        from ascend_reduce_lint.bench.plotting import plot

        with _writing(plot_path):
            plot(measured, about["device_name"], chip, plot_path)
    sys.exit(int(any(result.faults for result in measured)))
