"""The settings of the sizes that a kernel's tiles depend on, and searching among them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from ascend_reduce_lint.host.bounds import OPEN, Bound, as_bound, exactly
from ascend_reduce_lint.ir.program import Program, Sizes
from ascend_reduce_lint.ir.values import Global, Param
from ascend_reduce_lint.source.module import Function

Numbers = dict[str, int]
LARGEST = 2**20  # Triton allows no more elements in a tile
_RUNGS = 4  # from one power of two to the next
_ALIGNED = 16  # lanes


def configurations(
    kernel: Function, names: Mapping[str, Param | Global], program: Program, assumed: Mapping[str, int]
) -> list[Sizes]:
    fixed = {name: exactly(assumed[name]) for name in names if name in assumed}
    for name, leaf in names.items():
        if type(leaf) is Global and name not in fixed:
            scope = leaf.variable.scope
            chosen = scope.bindings[name] == [None] and scope.parent
            fixed[name] = OPEN if chosen else as_bound(program.host.variable(leaf.variable))
    return [given | fixed for given in program.sizes(kernel, [name for name in names if name not in fixed])]


def bounded(sizes: Mapping[str, Bound]) -> Numbers:
    return {name: int(bound.high) for name, bound in sizes.items() if bound.bounded}


def ladder_to(numbers: Numbers, free: Collection[str]) -> list[list[Numbers]]:
    """Smaller settings of the free sizes, made by halving the largest in turn, with rungs between the halves."""
    groups, top = [], numbers
    while (name := max(free, key=top.__getitem__, default=None)) and top[name] > 1:
        half = 1 << (top[name] - 1).bit_length() - 1
        between = range(half + half // _RUNGS, top[name], half // _RUNGS) if half >= _RUNGS * _ALIGNED else ()
        groups.append([*(top | {name: size} for size in between), top])
        top = top | {name: half}
    return [[top], *reversed(groups)]


def shrunk(numbers: Numbers, fits: Callable[[Numbers], bool]) -> Numbers | None:
    """Halve the largest size until the kernel fits. Gives the sizes that changed."""
    trial = dict(numbers)
    while not fits(trial):
        name = max(trial, key=trial.__getitem__, default=None)
        if name is None or trial[name] <= 1:
            return None
        trial[name] = 1 << (trial[name] - 1).bit_length() - 1
    return {name: number for name, number in trial.items() if number != numbers[name]}


def grown(fixed: Numbers, free: list[str], fits: Callable[[Numbers], bool], start: int) -> Numbers:
    """Double the free sizes in turn for as long as the kernel fits."""
    trial = dict.fromkeys(free, start)
    growing = list(reversed(free))
    while growing:
        name = growing.pop(0)
        if trial[name] < LARGEST and fits(fixed | trial | {name: 2 * trial[name]}):
            trial[name] *= 2
            growing.append(name)
    return trial
