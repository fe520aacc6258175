"""Reading what Ascend's compiler prints: its memory plan, and the instructions in each loop."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

_TILE = re.compile(r"memref<((?:\d+x)+)")
_VECTOR = re.compile(r"hivm\.hir\.(v\w+|copy)\b")
_NARROWEST_TILE = 64


class LoopCost(NamedTuple):
    """One iteration of an innermost loop that loads."""

    reductions: int
    full_width: int  # vector instructions on a whole tile, other than reductions and a ragged tail's padding
    waits: int  # of the scalar unit on the vector unit
    conditional: bool = False


class Compiled(NamedTuple):
    status: str  # "ok", "overflow", "rejected" (by Triton's front end), "failed" (further on) or "crashed"
    detail: str = ""
    ub_bytes: int = 0
    double_buffered: bool = False
    stalls: bool = False
    loops: tuple[LoopCost, ...] = ()
    fingerprint: str = ""  # of the code that Triton generated

    def per_iteration(self, loops: int | None = None) -> LoopCost | None:
        """The sum over its loops. Past `loops` of them, the conditional ones are a fix's slow path for NaN."""
        counted = list(self.loops)
        while loops is not None and len(counted) > loops and (spare := [c for c in counted if c.conditional]):
            counted.remove(spare[-1])
        return LoopCost(*(sum(cost[i] for cost in counted) for i in range(3))) if counted else None  # type: ignore[arg-type]


def read_output(output: str, fingerprint: str) -> Compiled:
    # The instructions are listed once memory is planned. A kernel that takes no UB prints no size.
    if "IR Dump After VerifyCapability" in output and "compilation still failed" not in output:
        sizes = re.findall(r"UB size = (\d+) bits", output) or ["0"]
        double_buffered = "enable-auto-multi-buffer to false" not in output
        # The 950 fuses its vector instructions into functions of another instruction set.
        loops = () if "ave.hir." in output else tuple(_loop_costs(output))
        return Compiled("ok", "", int(sizes[-1]) // 8, double_buffered, "may stall pipe" in output, loops, fingerprint)
    if overflow := re.findall(r"(\w+) overflow, requires (\d+) bits", output):
        space, needed = overflow[-1][0].upper(), int(overflow[-1][1]) // 8
        return Compiled("overflow", f"needs {needed / 1024:.0f} KiB of {space}", needed, fingerprint=fingerprint)
    # Without CANN it always complains of its last step, which is not why it failed.
    errors = [text for text in re.findall(r"(?:error|ERROR)\]?:? *(.+)", output) if "Cannot find" not in text]
    return Compiled("failed", (errors[0] if errors else "no memory plan was printed")[:200], fingerprint=fingerprint)


class _Region:
    def __init__(self, header: str) -> None:
        self.header = header
        self.lines: list[str] = []
        self.holds_loading_loop = False


def _loop_costs(listing: str) -> list[LoopCost]:
    costs, stack = [], [_Region("")]
    for line in map(str.strip, listing.splitlines()):
        if line.startswith("}") and len(stack) > 1:
            region = stack.pop()
            loops = "scf.for " in region.header or "do {" in region.header
            loads = any("hivm.hir.load " in inner for inner in region.lines)
            if loops and loads and not region.holds_loading_loop:
                costs.append(
                    _cost(region.lines, any("scf.if " in outer.header or "else" in outer.header for outer in stack))
                )
            stack[-1].holds_loading_loop |= region.holds_loading_loop or (loops and loads)
            if "unlikely_condition" not in line:
                stack[-1].lines += region.lines
        if line.endswith("{"):
            stack.append(_Region(line))
        else:
            stack[-1].lines.append(line)
    return costs


def _elements(line: str) -> int:
    return max((math.prod(map(int, dims[:-1].split("x"))) for dims in _TILE.findall(line)), default=0)


def _cost(lines: list[str], conditional: bool) -> LoopCost:
    vector = [(match[1], _elements(line)) for line in lines if (match := _VECTOR.search(line))]
    tile = max([_NARROWEST_TILE, *(elements for _, elements in vector)])
    return LoopCost(
        sum(name == "vreduce" for name, _ in vector),
        sum(name != "vreduce" and 2 * elements >= tile for name, elements in vector),
        sum("wait_flag[<PIPE_V>, <PIPE_S>" in line for line in lines),
        conditional,
    )


def costs_of(before: Compiled, after: Compiled) -> tuple[LoopCost | None, LoopCost | None]:
    return before.per_iteration(), after.per_iteration(len(before.loops))


def compiled_json(before: Compiled, after: Compiled) -> dict[str, object]:
    fields = ("status", "detail", "ub_bytes", "double_buffered", "stalls")
    return {
        name: {field: getattr(compiled, field) for field in fields}
        | {"per_iteration": cost and dict(zip(("reductions", "full_width", "waits"), cost, strict=False))}
        for name, compiled, cost in zip(("before", "after"), (before, after), costs_of(before, after), strict=True)
    }
