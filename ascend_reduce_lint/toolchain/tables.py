"""Rich tables for `bench` and `verify`."""

from __future__ import annotations

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ascend_reduce_lint.report.terminal import printable
from ascend_reduce_lint.toolchain.devices import Timing
from ascend_reduce_lint.toolchain.instructions import Compiled, costs_of

COMPILER_COLUMNS = ("UB KiB", "double\nbuffer", "stall\nwarning", "reduc-\ntions", "full\nwidth", "waits")
_PIPED_WIDTH = 160


def console() -> Console:
    made = Console(markup=False, highlight=False, emoji=False)
    made.width = made.width if made.is_terminal else _PIPED_WIDTH
    return made


def table(title: str, columns: Iterable[str], rows: Iterable[Iterable[str | Text]]) -> Table:
    made = Table(
        title=Text(printable(title)) if title else None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for column in columns:
        made.add_column(Text(column), overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return made


def compiler_cells(before: Compiled, after: Compiled) -> list[str]:
    """Each as "before > after"."""
    columns = []
    for compiled, cost in zip((before, after), costs_of(before, after), strict=True):
        flags = ["yes" if flag else "no" for flag in (compiled.double_buffered, compiled.stalls)]
        cells = [f"{compiled.ub_bytes / 1024:.0f}", *flags, *(map(str, cost[:3]) if cost else "---")]
        columns.append(cells if compiled.status == "ok" else [compiled.status, *"-----"])
    return [f"{old} > {new}" for old, new in zip(*columns, strict=True)]


def time_cell(timing: Timing) -> str:
    spread = (timing.slowest - timing.fastest) / 2 / timing.median
    return f"{timing.median:.1f} ±{spread:.0%}"
