"""The tables of `bench`."""

from __future__ import annotations

from statistics import geometric_mean, median

from rich.console import Console
from rich.text import Text

from ascend_reduce_lint.bench import inputs
from ascend_reduce_lint.bench.measuring import TOLERANCE, Cell
from ascend_reduce_lint.bench.modelling import speedup
from ascend_reduce_lint.bench.results import Result
from ascend_reduce_lint.report.terminal import printable
from ascend_reduce_lint.toolchain import tables
from ascend_reduce_lint.toolchain.compiler import INSTALL
from ascend_reduce_lint.toolchain.devices import is_slower

_CHIP_SHAPES = (inputs.WITHIN_L2, *inputs.GRID)


def shape_name(programs: int, length: int) -> str:
    return f"{programs} x 2^{length.bit_length() - 1}"


def _times(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else "-"


def modelled_speedups(result: Result) -> dict[str, float | None]:
    """At its largest block, by heading."""
    own = {each.launch[:2]: each for each in result.modelled if each.launch.block == result.block}
    long, short = own[inputs.ONE_CORE], next(iter(own.values()))
    return {
        "one core,\nlong row": speedup(long.before, long.after, on_core=True),
        "against\ntl.maximum": speedup(long.usual, long.after, on_core=True),
        "one core,\none trip": speedup(short.before, short.after, on_core=True),
        **{f"chip,\n{shape_name(*shape)}": speedup(own[shape].before, own[shape].after) for shape in _CHIP_SHAPES},
    }


def summary(result: Result) -> str:
    """One line, for as soon as a kernel is done."""
    parts = ["NOT equal" if result.faults else "equal"]
    parts += [
        f"{shape_name(*cell[:2])} {cell.before.median:.1f} > {cell.after.median:.1f} us"
        for cell in result.cells
        if cell.block == result.block
    ]
    return printable(f"{result.name}: {', '.join(parts)}")


def _show_compiled(console: Console, results: list[Result], chip: str) -> None:
    rows = [[result.name, str(result.block), *tables.compiler_cells(*result.compiled)] for result in results]
    title = f"Compiled for {chip}, fp32, per iteration: before > after"
    console.print(tables.table(title, ("kernel", "block", *tables.COMPILER_COLUMNS), rows))


def _show_modelled(console: Console, results: list[Result], chip: str) -> None:
    speedups, rows = [modelled_speedups(result) for result in results], []
    for result, ratios in zip(results, speedups, strict=True):
        shown = result.modelled_at((*inputs.WITHIN_L2, result.block))
        if shown and shown.before.bound and shown.after.bound:
            times = f"{shown.before.microseconds:.1f} > {shown.after.microseconds:.1f}"
            rows.append([result.name, *map(_times, ratios.values()), times, shown.after.bound.value])
    if rows:
        by_heading = [[ratio for each in speedups if (ratio := each[heading])] for heading in speedups[0]]
        for name, average in (("geometric mean", geometric_mean), ("median", median)):
            rows.append([name, *(_times(average(ratios) if ratios else None) for ratios in by_heading)])
        columns = ("kernel", *speedups[0], f"us at\n{shape_name(*inputs.WITHIN_L2)}", "then\nbound by")
        console.print(tables.table(f"Modelled for {chip}, not measured: speedups at the same blocks", columns, rows))
    reasons = (side.reason for result in results for each in result.modelled for side in (each.before, each.after))
    for reason in filter(None, dict.fromkeys(reasons)):
        console.print(printable(f"Not modelled: {reason}"))


def _timing_row(result: Result, cell: Cell) -> list[str | Text]:
    slower = is_slower(cell.before, cell.after)
    ratio = Text(f"{cell.speedup:.2f}x{' slower' if slower else ''}", "red" if slower else "")
    times = map(tables.time_cell, (cell.before, cell.after, cell.torch))
    return [result.name, shape_name(cell.programs, cell.length), str(cell.block), *times, ratio]


def _show_measured(console: Console, results: list[Result], device_name: str, on_npu: bool) -> None:
    rows, errors = [], []
    for result in results:
        for cell in result.cells:
            rows.append(_timing_row(result, cell))
            model = result.modelled_at(cell[:3]) if on_npu else None
            if model and (old := model.before.microseconds) and (new := model.after.microseconds):
                rows[-1] += [f"{old:.1f} > {new:.1f}", _times(old / new)]
                errors += [max(ratio, 1 / ratio) - 1 for ratio in (old / cell.before.median, new / cell.after.median)]
    columns = ["kernel", "shape", "block", "before", "after", "torch", "speedup"]
    columns += ["modelled", "modelled\nspeedup"] if errors else []
    console.print(tables.table(f"Median microseconds on {device_name}{', L2 warm' if on_npu else ''}", columns, rows))
    if any(cell.block != result.block for result in results for cell in result.cells):
        best = [
            [result.name, *(_times(old.before.median / new.after.median) for old, new in result.best_blocks())]
            for result in results
        ]
        shapes = (shape_name(*shape) for shape in inputs.GRID)
        console.print(tables.table("Best block against best block", ("kernel", *shapes), best))
    console.print(f"Geometric mean of all cells: {_times(geometric_mean(c.speedup for r in results for c in r.cells))}")
    if errors:
        console.print(f"The model's error on these times: median {median(errors):.0%}, worst {max(errors):.0%}")


def show(results: list[Result], device: str, device_name: str, chip: str) -> None:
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
    if compiled := [result for result in results if result.compiled]:
        _show_compiled(console, compiled, chip)
        _show_modelled(console, compiled, chip)
    else:
        console.print(f"Not compiled or modelled for Ascend. That needs triton-ascend 3.6: {INSTALL}.")
    if timed := [result for result in results if result.cells]:
        _show_measured(console, timed, device_name, device == "npu")
    for result in results:
        for problem in (*result.faults, *([f"not timed: {result.timing_failure}"] if result.timing_failure else ())):
            console.print(Text(printable(f"{result.name}: {problem}"), "red"))
