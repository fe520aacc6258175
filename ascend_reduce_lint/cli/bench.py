"""`ascend-reduce-lint bench`"""

from __future__ import annotations

import json
import os
import sys
from contextlib import ExitStack

import click

from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

_OUTPUT = click.Path(dir_okay=False, writable=True)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--device", type=click.Choice(["auto", "npu", "cuda", "cpu"]), default="auto", show_default=True)
@click.option("--target", default=DEFAULT, show_default=True, metavar="CHIP", help="The chip to compile for.")
@click.option("--json", "json_path", type=_OUTPUT, help="Write all results to this file.")
@click.option("--plot", "plot_path", type=_OUTPUT, help="Draw the speedups in this .png, .svg or .pdf file.")
def bench(names: tuple[str, ...], device: str, target: str, json_path: str | None, plot_path: str | None) -> None:
    """Rewrite the reference kernels NAMES (default: all), and prove each equal and faster.

    On the cpu device kernels run in Triton's interpreter and are never timed. Exits 1 when a rewrite is not equal.
    """
    from ascend_reduce_lint.bench.suite import suite_files
    from ascend_reduce_lint.toolchain import compiler, devices

    files, chip = suite_files(names), target_named(target).chip
    for path in filter(None, (json_path, plot_path)):
        if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise SettingsError(f"cannot write {path}: its folder does not exist")
    if plot_path:
        if not plot_path.lower().endswith((".png", ".svg", ".pdf")):
            raise SettingsError("--plot takes a .png, .svg or .pdf file")
        devices.require("matplotlib", "cpu")
    device = devices.choose(device)

    from ascend_reduce_lint.bench import measuring, results, showing
    from ascend_reduce_lint.report.progress import tracked

    with ExitStack() as stack:
        ascend = stack.enter_context(compiler.Compiler()) if compiler.is_installed() else None
        measured = list(
            tracked((results.measure(file, device, ascend, chip) for file in files), len(files), "Measuring")
        )
    about = devices.describe(device)
    showing.show(measured, about["device_name"], chip)
    try:
        if json_path:
            report = about | {
                "target": chip,
                "tolerance": measuring.TOLERANCE,
                "kernels": [r.as_json() for r in measured],
            }
            with open(json_path, "w", encoding="utf-8") as file:
                json.dump(report, file, indent=1)
        if plot_path:
            showing.plot(measured, about["device_name"], chip, plot_path)
    except OSError as error:
        raise SettingsError(f"cannot write {error.filename or 'the results'}: {error.strerror}") from None
    sys.exit(int(any(result.faults for result in measured)))
