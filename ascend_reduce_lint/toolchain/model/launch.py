"""From the time of single blocks to that of a launch: dispatch, waves, and the bandwidth that the cores share."""

from __future__ import annotations

import heapq
import math
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from ascend_reduce_lint.toolchain.instructions import Code, Compiled
from ascend_reduce_lint.toolchain.listing import Instruction, parse
from ascend_reduce_lint.toolchain.model import chip, views
from ascend_reduce_lint.toolchain.model.core import PIPES, Core, Traffic
from ascend_reduce_lint.toolchain.model.replay import Replay, UnknownTrips
from ascend_reduce_lint.toolchain.model.views import NotModelled

_MOST_BLOCKS = 65535  # that the runtime starts in one launch
_ALIKE = 0.02  # blocks between two whose times differ by less are not replayed
_MOST_REPLAYS = 64
_ENOUGH_INSTRUCTIONS = 500_000  # for all the replays of a launch
_SATURATED = 0.8  # of a core's time: a pipe that is busy for less does not bound it


class Bound(str, Enum):
    SCALAR = "scalar pipe"
    VECTOR = "vector pipe"
    LOAD = "load pipe"
    STORE = "store pipe"
    WAITS = "waits between pipes"
    L2 = "L2 bandwidth"
    HBM = "HBM bandwidth"
    LAUNCH = "launch"


_PIPE_BOUNDS = dict(zip(PIPES, Bound, strict=False))


class Estimate(NamedTuple):
    """A modelled time, or the reason why there is none."""

    microseconds: float | None
    bound: Bound | None = None
    core_microseconds: float | None = None  # the work of the busiest core: no launch, and no other core in its way
    busy: Mapping[Bound, float] = {}  # the share of that time for which each pipe works
    cores: int = 0
    waves: int = 0
    assumptions: tuple[str, ...] = ()
    reason: str = ""

    def __str__(self) -> str:
        if self.microseconds is None or self.bound is None:
            return f"not modelled: {self.reason}"
        assuming = f", assuming that {' and '.join(self.assumptions)}" if self.assumptions else ""
        return f"{self.microseconds:.2f} us modelled, bound by the {self.bound.value}{assuming}"


def modelled(
    compiled: Compiled, arguments: Mapping[str, Any], grid: Sequence[int], loaded: int | None = None
) -> Estimate:
    """`arguments` has the launch's integers by parameter; other values are ignored.

    Where a trip count depends on data, the kernel's nth load of an integer is taken to give n times `loaded`.
    That is the length of a segment, whether its length is loaded or its two ends.
    """
    if compiled.status != "ok":
        return Estimate(None, reason=f"it does not compile: {compiled.detail}")
    try:
        try:
            return _launch(compiled.code, arguments, grid, None)
        except UnknownTrips:
            if loaded is None:
                raise
            return _launch(compiled.code, arguments, grid, loaded)
    except NotModelled as reason:
        return Estimate(None, reason=str(reason))
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # a known instruction in an unknown form
        return Estimate(None, reason=f"the model cannot read the compiler's listing ({error!r})")


def _entry(code: Code) -> Instruction:
    if not code.chip.startswith(chip.FAMILIES):
        raise NotModelled(f"the model knows the {' and the '.join(chip.FAMILIES)}, not the {code.chip}")
    if "module_core_type<AIV>" not in code.listing:
        raise NotModelled("the model does not know the cube unit, which `tl.dot` uses")
    functions = parse(code.listing).regions[0].body[0].regions[0].body
    return next(function for function in functions if "hacc.entry" in function.text)


def _passed(entry: Instruction, code: Code, arguments: Mapping[str, Any], grid: Sequence[int]) -> list[Any]:
    """The runtime's own arguments come first, then the kernel's, then the grid."""
    types = re.findall(r"memref<[^>]*>>|\w+", entry.text.partition("function_type = ")[2].partition(" -> ")[0])
    names = [*(f"runtime {place}" for place in range(entry.text.count("#hacc.arg_type<"))), *code.parameters]
    if len(names) + len(grid) != len(types):
        raise NotModelled("the compiler changed the kernel's parameters")
    numbers = {name: value for name, value in arguments.items() if isinstance(value, int)}
    pairs = zip(names, types, strict=False)
    return [*(views.whole(name, type_) if "memref" in type_ else numbers.get(name) for name, type_ in pairs), *grid]


def _sampled(replay: Callable[[int], Replay], blocks: int) -> list[Core]:
    """For each block, its own replay or that of a neighbour like it."""

    def after(low: int, high: int, first: Core, last: Core, replays: int) -> list[Core]:
        middle = (low + high) // 2
        if middle == low or replays < 2 or math.isclose(first.elapsed, last.elapsed, rel_tol=_ALIKE):
            return [first] * (middle - low) + [last] * (high - middle)
        core = replay(middle).core
        return after(low, middle, first, core, replays // 2) + after(middle, high, core, last, replays // 2)

    first = replay(0)
    replays = min(_MOST_REPLAYS, _ENOUGH_INSTRUCTIONS // first.instructions)
    return [first.core, *(after(0, blocks - 1, first.core, replay(blocks - 1).core, replays) if blocks > 1 else ())]


def _memory_microseconds(blocks: list[Core], waves: int) -> dict[Bound, float]:
    """L2 is as an earlier run of the same launch left it."""
    totals: dict[object, Traffic] = {}
    for block in blocks:
        for tensor, traffic in block.traffic.items():
            total = totals.setdefault(tensor, Traffic())
            total.asked += traffic.asked
            total.in_lines += traffic.in_lines
            total.lowest, total.highest = min(total.lowest, traffic.lowest), max(total.highest, traffic.highest)
    asked = sum(total.asked for total in totals.values())
    distinct = sum(min(total.asked, total.highest - total.lowest) for total in totals.values())
    # A second pass finds in L2 as much as it holds of what one wave touches.
    missed_again = max(0, 1 - chip.L2_BYTES * waves / distinct) if distinct else 0
    missed = max(0, distinct - chip.L2_BYTES) + (asked - distinct) * missed_again
    return {
        Bound.L2: sum(total.in_lines for total in totals.values()) / chip.L2_BYTES_PER_MICROSECOND,
        Bound.HBM: missed / chip.HBM_BYTES_PER_MICROSECOND,
    }


def _launch(code: Code, arguments: Mapping[str, Any], grid: Sequence[int], loaded: int | None) -> Estimate:
    entry = _entry(code)
    if code.merged is None:
        raise NotModelled("the compiler remaps the kernel's grid")
    grid = [math.ceil(size / merged) for size, merged in zip((*grid, 1, 1), code.merged, strict=False)]
    programs, cores = math.prod(grid), int(re.findall(r'"VECTOR_CORE_COUNT", (\d+)', code.listing)[0])
    count = min(programs, cores) if code.loops_over_programs else programs
    if not 0 < count <= _MOST_BLOCKS:
        raise NotModelled(f"a launch of this kernel takes 1 to {_MOST_BLOCKS} programs, not {programs}")
    passed = _passed(entry, code, arguments, grid)
    loads = [each for each in entry.nested() if each.name == "memref.load" and "space<gm>" in each.text]
    integers = [each for each in loads if each.result_type.startswith("i")]
    contents = {load: loaded * nth for nth, load in enumerate(integers, 1)} if loaded else {}
    assumptions = {f"a loaded length is {loaded}"} if loaded else set()

    def replay(block: int) -> Replay:
        run = Replay(block, contents)
        run.run(entry.regions[0], passed)
        assumptions.update(run.assumptions)
        return run

    blocks = _sampled(replay, count)
    cores, waves = min(cores, count), math.ceil(programs / cores)
    schedule = [(0.0, 0.0)] * cores  # of each core: when it is free, and how long it has worked
    for place, block in enumerate(blocks):
        (free, worked), time = schedule[0], block.elapsed / chip.CYCLES_PER_MICROSECOND
        heapq.heapreplace(schedule, (max(free, place * chip.DISPATCH_MICROSECONDS) + time, worked + time))
    on_core, longest = max(worked for _, worked in schedule), max(blocks, key=lambda block: block.elapsed)
    busy = {bound: longest.busy[pipe] / (longest.elapsed or 1) for pipe, bound in _PIPE_BOUNDS.items()}
    busiest = max(busy, key=busy.__getitem__)
    limits = {busiest if busy[busiest] >= _SATURATED else Bound.WAITS: max(schedule)[0]}
    limits |= _memory_microseconds(blocks, waves)
    bound = max(limits, key=limits.__getitem__)
    microseconds = chip.LAUNCH_MICROSECONDS + limits[bound]
    if bound not in (Bound.L2, Bound.HBM) and on_core < microseconds / 2:
        bound = Bound.LAUNCH
    return Estimate(microseconds, bound, on_core, busy, cores, waves, tuple(sorted(assumptions)))
