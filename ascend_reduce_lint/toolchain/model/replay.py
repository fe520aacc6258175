"""Following one block through the listing: its scalars for real, and everything else for its time alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascend_reduce_lint.toolchain.listing import Instruction, Region
from ascend_reduce_lint.toolchain.model import chip, scalars, views
from ascend_reduce_lint.toolchain.model.core import LOAD, STORE, Core
from ascend_reduce_lint.toolchain.model.routines import routine
from ascend_reduce_lint.toolchain.model.views import NotModelled, View

_ENDS = ("scf.yield", "scf.condition", "func.return")
_FREE = ("set_mask_norm", "set_ctrl", "set_ffts_base_addr", "annotation.mark")
_SAMPLES = 4  # pairs of trips that stand for the middle of a long loop
_MOST_INSTRUCTIONS = 3_000_000
DEARER_BRANCH = "a branch on data takes its longer side"
FULL_TILES = "a mask that depends on data leaves the tile full"


class UnknownTrips(NotModelled):
    def __init__(self) -> None:
        super().__init__("the trip count of a loop depends on data")


def _advanced(history: list[list[Any]], trips: int) -> list[Any]:
    """The carried values so many trips on. A number that has not moved in equal steps becomes unknown."""

    def advance(first: Any, second: Any, third: Any) -> Any:
        if isinstance(third, View):
            return third._replace(offset=advance(first.offset, second.offset, third.offset))
        steady = None not in (first, second, third) and third - second == second - first
        return third + (third - second) * trips if steady else None

    return [advance(*values) for values in zip(*history[-3:], strict=True)]


def _length(region: Region) -> int:
    return sum(1 + sum(map(_length, instruction.regions)) for instruction in region.body)


class Replay:
    def __init__(self, block: int, loaded: Mapping[Instruction, int]) -> None:
        """`loaded` has what loads from global memory give."""
        self.core = Core()
        self.assumptions: set[str] = set()
        self.instructions = 0
        self._loaded = loaded
        self._values: dict[str, Any] = {}
        self._uniform: dict[str | int, Any] = {}  # the buffers whose elements are all one known number
        self._cached_lines: dict[str | int, int | None] = {}
        self._handlers: dict[str, Callable[..., Any]] = {
            "scf.for": self._for,
            "scf.while": self._while,
            "scf.if": self._if,
            "memref.load": self._read,
            "memref.store": self._write,
            "load": self._load,
            "store": lambda _, source, tile, *rest: self.core.transfer(STORE, tile),
            "set_flag": self._flag,
            "wait_flag": self._flag,
            "pipe_barrier": lambda instruction: self.core.barrier(instruction.word("pipe")),
            "get_block_idx": lambda _: block,
            **dict.fromkeys(_FREE, lambda *_: None),
            **views.MAKERS,
        }

    def run(self, region: Region, arguments: Sequence[Any] = ()) -> list[Any]:
        values = self._values
        values.update(zip(region.arguments, arguments, strict=True))
        self.instructions += len(region.body)
        if self.instructions > _MOST_INSTRUCTIONS:
            raise NotModelled("its loops are too long or too deep to replay")
        for instruction in region.body:
            operands = [values[name] for name in instruction.operands]
            if handler := self._handlers.get(instruction.name):
                result = handler(instruction, *operands)
            elif function := scalars.function_of(instruction):
                self.core.compute(bool(operands))
                result = function(*operands)
            elif instruction.name in _ENDS:
                return operands
            else:
                self._vector(instruction, operands)
                continue
            if instruction.results:
                values.update(zip(instruction.results, result if type(result) is list else [result], strict=True))
        return []

    def _for(self, loop: Instruction, start: Any, stop: Any, step: Any, *initial: Any) -> list[Any]:
        if None in (start, stop) or not step:
            raise UnknownTrips
        trips, history = range(start, stop, step), [list(initial)]
        position = 0

        def run_until(end: int) -> None:
            nonlocal position
            for index in trips[position:end]:
                self.core.compute(1)
                history.append(self.run(loop.regions[0], [index, *history[-1]]))
            position = end

        def skip_to(trip: int) -> None:
            nonlocal position
            if trip > position:
                history.append(_advanced(history, trip - position))
            position = trip

        # The first trips fill the pipes and the last may be ragged. Going by pairs keeps double buffers in turn.
        pairs = (len(trips) - 4) // 2
        if pairs > _SAMPLES:
            run_until(2)
            for sample in range(_SAMPLES):
                skip_to(2 + 2 * ((2 * sample + 1) * pairs // (2 * _SAMPLES)))
                with self.core.repeated(pairs / _SAMPLES):
                    run_until(position + 2)
            skip_to(2 + 2 * pairs)
        run_until(len(trips))
        return history[-1]

    def _while(self, loop: Instruction, *carried: Any) -> list[Any]:
        state = list(carried)
        while True:
            goes_on, *state = self.run(loop.regions[0], state)
            if goes_on is None:
                raise UnknownTrips
            if not goes_on:
                return state
            state = self.run(loop.regions[1], state)

    def _if(self, branch: Instruction, condition: int | None) -> list[Any]:
        self.core.compute(1)
        if condition is not None:
            return self.run(branch.regions[not condition])
        self.assumptions.add(FULL_TILES if branch.is_unlikely else DEARER_BRANCH)
        taken = branch.regions[1] if branch.is_unlikely else max(branch.regions, key=_length)
        return [value if isinstance(value, View) else None for value in self.run(taken)]

    def _flag(self, instruction: Instruction, event: int | None = None) -> None:
        setter, waiter = instruction.word("set_pipe"), instruction.word("wait_pipe")
        static = instruction.word("static_event_id").removeprefix("EVENT_ID")
        flag = setter, waiter, int(static) if static else event
        if instruction.name == "set_flag":
            self.core.set_flag(setter, flag)
        else:
            self.core.wait_flag(waiter, flag)

    def _load(self, _: Instruction, tile: View, buffer: View, *rest: Any) -> None:
        self._uniform.pop(buffer.base, None)
        self.core.transfer(LOAD, tile)

    def _access(self, view: View, indices: tuple[Any, ...]) -> None:
        if view.is_global:
            offset = views.offset_at(view, indices)
            line = offset and offset * view.bits // 8 // chip.SCALAR_LINE_BYTES
            missed = line is None or self._cached_lines.get(view.base) != line
            self._cached_lines[view.base] = line
            self.core.compute(chip.transfer_cycles(0, chip.LOAD_RATES) if missed else chip.UB_LATENCY)
        elif isinstance(view.base, int):  # the rest are counters, which end up in registers
            self.core.compute(chip.UB_LATENCY)

    def _read(self, instruction: Instruction, view: View, *indices: Any) -> Any:
        self._access(view, indices)
        return self._loaded.get(instruction) if view.is_global else self._uniform.get(view.base)

    def _write(self, _: Instruction, value: Any, view: View, *indices: Any) -> None:
        self._access(view, indices)
        self._uniform[view.base] = value if view.elements == 1 and view.offset == 0 else None

    def _vector(self, instruction: Instruction, operands: list[Any]) -> None:
        tiles = tuple(operand if isinstance(operand, View) else None for operand in operands)
        self.core.run(routine(instruction, tiles))
        content = self._content(instruction, operands)
        inputs = (instruction.numbers("operandSegmentSizes") or [1])[0]
        first = 0 if instruction.name == "varange" else inputs
        for place, tile in enumerate(tiles[first:]):
            if tile:
                self._uniform[tile.base] = None if place else content

    def _content(self, instruction: Instruction, operands: list[Any]) -> Any:
        """Enough to see that a search for NaN finds none, so that its slow path is not counted."""
        name = instruction.name
        first, *others = (self._uniform.get(each.base) if isinstance(each, View) else each for each in operands)
        if name == "vcmp" and operands[0] == operands[1]:
            return {"eq": 1, "ne": 0}.get(instruction.word("compare_mode"))
        if first is None:
            return None
        if name == "vsel":
            return others[not first]
        if name == "vnot" and operands[0].bits == 1:
            return 1 - first
        return 0 if name in ("vcast", "vreduce") and first == 0 else None
