"""A kernel as the compiler's memory planner sees it: instructions on tiles, in nested regions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import Enum, auto

from ascend_reduce_lint.ir.dtypes import Scalar

Dims = tuple[int, ...]  # places in a kernel's list of lengths; axes of length 1 are left out


class Kind(Enum):
    LANEWISE = auto()  # it may overwrite an operand that is not read again
    APART = auto()  # lane by lane too, but into a buffer of its own
    MOVE = auto()  # the result is laid out anew
    PASTE = auto()  # a box of the second operand goes over the first, or over a copy of it
    REDUCE = auto()
    LOAD = auto()
    STORE = auto()
    JOIN = auto()  # a value enters the buffer of a loop's variable, or of a branch's result


class Region:
    """The kernel's body, a loop's body, or an arm of a run-time branch."""

    __slots__ = ("depth", "end", "items", "known", "loops", "parent", "start", "test", "unrolled")

    def __init__(self, parent: Region | None, loops: bool, test: object = None) -> None:
        self.parent = parent
        self.loops = loops
        self.unrolled = False  # then its body stands for several copies
        self.test = test  # the two arms of a branch have the same
        self.depth: int = parent.depth + 1 if parent else 0
        self.items: list[Step | Region] = []
        self.known: dict[Hashable, Tile] = {}
        self.start = self.end = 0


class Tile:
    __slots__ = ("adds", "by_scalars", "dims", "dtype", "region", "slotted", "sources", "stage", "uniform", "variable")

    def __init__(self, dims: Dims, dtype: Scalar, region: Region) -> None:
        self.dims = dims  # none for a scalar, which takes no room
        self.dtype = dtype
        self.region = region
        self.stage = 0  # the matrix products that lead to it, one after another, in its trip of a loop
        self.variable = False  # a loop's variable, or the result of a branch
        self.adds = False  # a total that a run-time branch adds to. The branch yields the addend, or zero.
        self.by_scalars = False  # the scalar unit reads it, element by element
        self.slotted = False  # each element has a 32-byte block to itself
        self.sources: Sequence[Tile] = ()  # for offsets that the scalar unit works out: the tiles that it reads
        self.uniform: Hashable = None  # for a number, or a tile filled with one: which


class Step:
    __slots__ = ("folds", "kind", "reads", "result", "scratch")

    def __init__(self, kind: Kind, result: Tile | None, reads: Sequence[Tile]) -> None:
        self.kind = kind
        self.result = result
        self.reads = [tile for tile in reads if tile.dims]
        self.scratch: list[Tile] = []
        self.folds: Fold | None = None


class Fold(Enum):
    """The routines that reduce, which differ in the scratch that they need."""

    ROWS = auto()  # along the last axis, by halves
    RUNNING = auto()  # along the last axis, into one vector for each row
    COLUMNS = auto()


class Steps:
    """Like Triton, it computes a thing once, and outside the loops that it does not depend on."""

    def __init__(self) -> None:
        self.top = self.region = Region(None, False)
        self.site = self.top  # where the instructions of the operation in hand go
        self.constants: list[Step] = []

    def enter(self, loops: bool, test: object = None) -> None:
        self.region = Region(self.region, loops, test)

    def leave(self) -> None:
        assert self.region.parent
        self.region.parent.items.append(self.region)
        self.region = self.region.parent

    def home(self, operands: Sequence[Tile]) -> Region:
        region, depth = self.region, max((tile.region.depth for tile in operands), default=0)
        while region.parent and region.loops and region.depth > depth:
            region = region.parent
        return region

    def emit(self, kind: Kind, result: Tile | None, *reads: Tile) -> Step:
        step = Step(kind, result, reads)
        if result and kind is not Kind.JOIN:
            result.stage = self.stage_after(reads, result.region)
        (result.region if result and kind is not Kind.JOIN else self.region).items.append(step)
        return step

    def stage_after(self, tiles: Sequence[Tile], region: Region) -> int:
        return max((tile.stage for tile in tiles if tile.region is region), default=0)

    def fresh(self, dims: Dims, dtype: Scalar) -> Tile:
        return Tile(dims, dtype, self.region)

    def pure(
        self,
        name: Hashable,
        dims: Dims,
        dtype: Scalar,
        *operands: Tile,
        kind: Kind = Kind.LANEWISE,
        scratch: Sequence[tuple[Dims, Scalar]] = (),
        folds: Fold | None = None,
        hoisted: bool = False,
    ) -> Tile:
        key = name, dims, dtype, *operands
        region: Region | None = self.region
        while region:
            if key in region.known:
                return region.known[key]
            region = region.parent
        home = self.home(operands) if hoisted else self.site
        tile = home.known[key] = Tile(dims, dtype, home)
        step = self.emit(kind, tile, *operands)
        step.scratch, step.folds = [Tile(*each, home) for each in scratch], folds
        return tile

    def constant(self, number: Hashable, dims: Dims, dtype: Scalar) -> Tile:
        """Each is made once, at the top of the kernel."""
        key = number, dims, dtype
        if key not in self.top.known:
            tile = self.top.known[key] = Tile(dims, dtype, self.top)
            tile.uniform = number
            self.constants += [Step(Kind.MOVE, tile, ())] if dims else []
        return self.top.known[key]
