"""Reading what Ascend's compiler prints: its memory plan, and the instructions in each loop."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascend_reduce_lint.toolchain.listing import Instruction, parse

_TILE = re.compile(r"memref<((?:\d+x)+)")
_NARROWEST_TILE = 64


class LoopCost(NamedTuple):
    """One iteration of an innermost loop that loads."""

    reductions: int
    full_width: int  # vector instructions on a whole tile, other than reductions and a ragged tail's padding
    waits: int  # of the scalar unit on the vector unit
    conditional: bool = False


class Code(NamedTuple):
    """What the time model replays."""

    listing: str = ""
    chip: str = ""
    parameters: Sequence[str] = ()  # those that are not constants, in order
    loops_over_programs: bool = False  # whether each core is started once, and takes its programs in turn
    merged: Sequence[int] | None = (1, 1, 1)  # programs that the compiler made one, by axis; None if we cannot tell


class Compiled(NamedTuple):
    status: str  # "ok", "overflow", "rejected" (by Triton's front end), "failed" (further on) or "crashed"
    detail: str = ""
    ub_bytes: int = 0
    double_buffered: bool = False
    stalls: bool = False
    loops: tuple[LoopCost, ...] = ()
    fingerprint: str = ""  # of the code that Triton generated
    code: Code = Code()

    def per_iteration(self, loops: int | None = None) -> LoopCost | None:
        """The sum over its loops. Past `loops` of them, the conditional ones are a fix's slow path for NaN."""
        counted = list(self.loops)
        while loops is not None and len(counted) > loops and (spare := [c for c in counted if c.conditional]):
            counted.remove(spare[-1])
        return LoopCost(*(sum(cost[i] for cost in counted) for i in range(3))) if counted else None  # type: ignore[arg-type]


def read_output(output: str, fingerprint: str) -> Compiled:
    # The instructions are listed once memory is planned. A kernel that takes no UB prints no size.
    listing = output.partition("IR Dump After VerifyCapability")[2]
    if listing and "compilation still failed" not in output:
        sizes = re.findall(r"UB size = (\d+) bits", output) or ["0"]
        double_buffered = "enable-auto-multi-buffer to false" not in output
        # The 950 fuses its vector instructions into functions of another instruction set.
        loops = () if "ave.hir." in output else tuple(_loop_costs(parse(listing)))
        stalls = "may stall pipe" in output
        return Compiled("ok", "", int(sizes[-1]) // 8, double_buffered, stalls, loops, fingerprint, Code(listing))
    if overflow := re.findall(r"(\w+) overflow, requires (\d+) bits", output):
        space, needed = overflow[-1][0].upper(), int(overflow[-1][1]) // 8
        return Compiled("overflow", f"needs {needed / 1024:.0f} KiB of {space}", needed, fingerprint=fingerprint)
    # Without CANN it always complains of its last step, which is not why it failed.
    errors = [text for text in re.findall(r"(?:error|ERROR)\]?:? *(.+)", output) if "Cannot find" not in text]
    return Compiled("failed", (errors[0] if errors else "no memory plan was printed")[:200], fingerprint=fingerprint)


def _loop_costs(owner: Instruction, conditional: bool = False) -> Iterator[LoopCost]:
    for region in owner.regions:
        for instruction in region.body:
            inner = list(_loop_costs(instruction, conditional or instruction.name == "scf.if"))
            if not inner and instruction.name in ("scf.for", "scf.while"):
                body = list(_usual(instruction))
                inner = [_cost(body, conditional)] if any(each.name == "load" for each in body) else []
            yield from inner


def _usual(owner: Instruction) -> Iterator[Instruction]:
    padding = {inner for each in owner.nested() if each.is_unlikely for inner in each.nested()}
    return (each for each in owner.nested() if each not in padding)


def _elements(instruction: Instruction) -> int:
    return max((math.prod(map(int, dims[:-1].split("x"))) for dims in _TILE.findall(instruction.text)), default=0)


def _cost(body: list[Instruction], conditional: bool) -> LoopCost:
    vector = [(each.name, _elements(each)) for each in body if each.name.startswith(("v", "copy"))]
    tile = max([_NARROWEST_TILE, *(elements for _, elements in vector)])
    waits = [(each.word("set_pipe"), each.word("wait_pipe")) for each in body if each.name == "wait_flag"]
    return LoopCost(
        sum(name == "vreduce" for name, _ in vector),
        sum(name != "vreduce" and 2 * elements >= tile for name, elements in vector),
        waits.count(("PIPE_V", "PIPE_S")),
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
