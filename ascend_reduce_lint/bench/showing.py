"""The tables and the plot of `bench`."""

from __future__ import annotations

from statistics import geometric_mean

from rich.text import Text

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.measuring import TOLERANCE, Cell
from ascend_reduce_lint.bench.results import COMPILE_BLOCK, Result
from ascend_reduce_lint.report.terminal import printable
from ascend_reduce_lint.toolchain import tables
from ascend_reduce_lint.toolchain.compiler import INSTALL
from ascend_reduce_lint.toolchain.devices import is_slower
from ascend_reduce_lint.toolchain.instructions import costs_of


def _shape(programs: int, length: int) -> str:
    return f"{programs} x 2^{length.bit_length() - 1}"


def _timing_row(result: Result, cell: Cell) -> list[str | Text]:
    slower = is_slower(cell.before, cell.after)
    speedup = Text(f"{cell.speedup:.2f}x{' slower' if slower else ''}", "red" if slower else "")
    times = map(tables.time_cell, (cell.before, cell.after, cell.torch))
    return [result.name, _shape(cell.programs, cell.length), str(cell.block), *times, speedup]


def show(results: list[Result], device_name: str, chip: str) -> None:
    console = tables.console()
    rows: list[list[str | Text]] = [
        [
            *(result.name, " ".join(result.rules), str(len(result.checks))),
            *(f"{error:.1e}" for error in result.errors()),
            Text("NO", "bold red") if result.faults else Text("yes", "green"),
        ]
        for result in results
    ]
    title = f"Against float64 torch, tolerance {TOLERANCE:g}: {device_name}"
    console.print(tables.table(title, ("kernel", "rules", "cases", "error before", "error after", "equal"), rows))
    if rows := [[result.name, *tables.compiler_cells(*result.compiled)] for result in results if result.compiled]:
        title = f"Compiled for {chip}, fp32, block {COMPILE_BLOCK}, per iteration: before > after"
        console.print(tables.table(title, ("kernel", *tables.COMPILER_COLUMNS), rows))
    else:
        console.print(f"Not compiled for Ascend. That needs triton-ascend 3.6: {INSTALL}.")
    if rows := [_timing_row(result, cell) for result in results for cell in result.cells]:
        columns = ("kernel", "shape", "block", "before", "after", "torch", "speedup")
        console.print(tables.table(f"Median microseconds on {device_name}", columns, rows))
        best = [
            [result.name, *(f"{old.before.median / new.after.median:.2f}x" for old, new in result.best_blocks())]
            for result in results
            if result.cells
        ]
        console.print(
            tables.table("Best block against best block", ("kernel", *(_shape(*s) for s in inputs.GRID)), best)
        )
        mean = geometric_mean(cell.speedup for result in results for cell in result.cells)
        console.print(f"Geometric mean of all cells: {mean:.2f}x")
    for result in results:
        for problem in (*result.faults, *([f"not timed: {result.timing_failure}"] if result.timing_failure else ())):
            console.print(Text(printable(f"{result.name}: {problem}"), "red"))


def plot(results: list[Result], device_name: str, chip: str, path: str) -> None:
    """The speedups. Where nothing was timed, the waits that the compiler puts in an iteration."""
    from matplotlib.figure import Figure

    timed = [result for result in results if result.cells]
    shown = timed or [result for result in results if result.compiled]
    if timed:
        panels = {
            _shape(*shape): {
                f"block {block}": [c.speedup for r in timed for c in r.cells if c[:3] == (*shape, block)]
                for block in inputs.BLOCKS
            }
            for shape in inputs.GRID
        }
    else:
        pairs = [costs_of(*result.compiled) for result in shown]
        series = {name: [float(p[i].waits) if p[i] else 0 for p in pairs] for i, name in enumerate(("before", "after"))}  # type: ignore[union-attr]
        panels = {f"vector-to-scalar waits per iteration, compiled for {chip}": series}
    figure = Figure(figsize=(11, 1.6 + 0.36 * len(shown)), layout="constrained")
    figure.suptitle(f"Speedup of the rewrite on {device_name}" if timed else "Not timed: no accelerator was used")
    all_axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, series) in zip(all_axes, panels.items(), strict=True):
        for place, (label, values) in enumerate(series.items()):
            axes.barh([row + (place - 1) * 0.27 for row in range(len(shown))], values, 0.27, label=label)
        axes.set(
            title=title, yticks=range(len(shown)), yticklabels=[r.name for r in shown], ylim=(len(shown) - 0.4, -0.6)
        )
        if timed:
            axes.axvline(1, color="black", linewidth=0.8)
    all_axes[-1].legend()
    figure.savefig(path, dpi=110)
