"""Whether a kernel's fixes, all together, are safe to apply: whether they fit the unified buffer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ascend_reduce_lint.fixes.model import Plan
from ascend_reduce_lint.host.bounds import OPEN, UNKNOWN, Bound, as_bound, exactly
from ascend_reduce_lint.host.launches import Launches, Sizes
from ascend_reduce_lint.ir.values import Trace
from ascend_reduce_lint.ub.buffers import Buffers
from ascend_reduce_lint.ub.footprint import Footprint
from ascend_reduce_lint.ub.targets import Target

Numbers = dict[str, int]
_LARGEST = 2**20


class Grade(NamedTuple):
    safe: bool
    note: str


def configurations(footprint: Buffers, launches: Launches, assumed: Mapping[str, int]) -> list[Sizes]:
    """The distinct settings of the sizes that the kernel's tiles depend on."""
    found = []
    for given in launches.sizes(footprint.trace.function) or [{}]:
        sizes: Sizes = {}
        for name, leaf in footprint.names.items():
            if name in assumed:
                sizes[name] = exactly(assumed[name])
            elif leaf.op == "param":
                sizes[name] = given.get(name, UNKNOWN)
            else:
                variable = leaf.detail[0]
                chosen = variable.scope.bindings[name] == [None] and variable.scope.parent
                sizes[name] = OPEN if chosen else as_bound(launches.host.variable(variable))
        found.append(sizes)
    return list({tuple(sizes.items()): sizes for sizes in found}.values())


def bounded(sizes: Mapping[str, Bound]) -> Numbers:
    return {name: int(bound.high) for name, bound in sizes.items() if bound.bounded}


def spelled(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={number}" for name, number in numbers.items())


def shrunk(numbers: Numbers, fits: Callable[[Numbers], bool]) -> Numbers | None:
    """Halve the largest size until the kernel fits. Gives the sizes that changed."""
    trial = dict(numbers)
    while not fits(trial):
        name = max(trial, key=trial.__getitem__, default=None)
        if name is None or trial[name] <= 1:
            return None
        trial[name] = 1 << (trial[name] - 1).bit_length() - 1
    return {name: number for name, number in trial.items() if number != numbers[name]}


def _grown(fixed: Numbers, free: list[str], fits: Callable[[Numbers], bool]) -> Numbers | None:
    """Double the free sizes in turn for as long as the kernel fits."""
    trial = dict.fromkeys(free, 1)
    if not fits(fixed | trial):
        return None
    growing = list(reversed(free))
    while growing:
        name = growing.pop(0)
        if trial[name] < _LARGEST and fits(fixed | trial | {name: 2 * trial[name]}):
            trial[name] *= 2
            growing.append(name)
    return trial


def _held_by_callers(trace: Trace, launches: Launches, assumed: Mapping[str, int]) -> float:
    """The bytes that the kernels which call a helper take beyond the helper's own."""

    def largest(of: Trace) -> float:
        footprint = Footprint(of)
        return max(footprint.peak(bounded(sizes)) or 0 for sizes in configurations(footprint, launches, assumed))

    callers = {caller for caller, _ in launches.program.call_sites(trace.function)}
    return max(max(map(largest, callers)) - largest(trace), 0) if callers else 0


def grade(trace: Trace, plans: list[Plan], launches: Launches, assumed: Mapping[str, int], target: Target) -> Grade:
    footprint = Footprint(trace, plans, target.fuses)
    settings = configurations(footprint, launches, assumed)
    held = _held_by_callers(trace, launches, assumed)

    def fits(numbers: Numbers) -> bool:
        return footprint.fits(numbers, target.ub_bytes - held)

    buffer = f"{target.name}'s UB"
    note = ""
    for sizes in sorted(settings, key=lambda sizes: -(footprint.peak(bounded(sizes)) or 0)):
        fixed = bounded(sizes)
        free = [name for name in sizes if name not in fixed]
        peak = footprint.peak(fixed | dict.fromkeys(free, 1))
        if peak is None:
            return Grade(False, f"the tile sizes cannot be worked out, so the fix may not fit {buffer}; run `verify`")
        if (peak := peak + held) > target.ub_bytes:
            smaller = shrunk(fixed | dict.fromkeys(free, 1), fits)
            advice = f"; {spelled(smaller)} would fit" if smaller else "; use smaller tiles"
            at = f"at {spelled(fixed)} " if fixed else ""
            need = f"about {peak / 1024:.0f} KiB of {buffer} of {target.ub_bytes // 1024} KiB"
            return Grade(False, f"{at}the fixed kernel needs {need}{advice}")
        if free and (largest := _grown(fixed, free, fits)):
            if unbounded := [name for name in free if not sizes[name].open]:
                flags = " ".join(f"--assume {name}={largest[name]}" for name in unbounded)
                return Grade(
                    False, f"cannot bound {', '.join(unbounded)}; `{flags}` is the most estimated to fit {buffer}"
                )
            note = note or f"the fix is estimated to fit {buffer} up to {spelled(largest)}"
    return Grade(True, note)
