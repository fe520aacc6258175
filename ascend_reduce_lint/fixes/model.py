"""What planning hands on: a plan that leaves nothing to judge and holds no text, or a named refusal."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ascend_reduce_lint.analysis.facts import Fact, Facts
from ascend_reduce_lint.analysis.searches import Search
from ascend_reduce_lint.analysis.slices import Treatment
from ascend_reduce_lint.analysis.updates import Term, Update
from ascend_reduce_lint.ir.dtypes import Elements, Options
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.structure import Loop, Place
from ascend_reduce_lint.ir.values import Bind, Param, Shape, Value


class Refusal(Enum):
    """Why a finding has no fix. `lints/wording.py` has the words."""

    SHAPE = auto()
    SHAPE_NOT_BEFORE_LOOP = auto()
    DTYPE = auto()
    CAST = auto()
    INTEGERS = auto()
    LEADING_AXIS = auto()
    SLOW_LANES = auto()
    ARGUMENT = auto()
    UNDEFINED = auto()
    NAN_MIXED = auto()
    NAN_FORGETS = auto()
    MASK = auto()
    TANGLED = auto()
    TEMPORARY = auto()
    EFFECT = auto()
    HELPER = auto()
    CALLERS = auto()
    NO_LANGUAGE = auto()
    SHADOWED = auto()
    DANGLING = auto()
    FACTOR = auto()
    INFINITE_FACTOR = auto()
    INDEX_ORDER = auto()
    TIE_BREAK = auto()
    NOT_REPEATABLE = auto()


class Pattern(Enum):
    SUM = auto()
    EXTREMUM = auto()
    OTHER = auto()
    RESCALED_SUM = auto()
    SEARCH = auto()
    LANE_EXTREMUM = auto()


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class Kind(Enum):
    FLOATS = auto()
    INT64 = auto()


class HasElements(NamedTuple):
    """A compile-time test that one of these pointers points to that kind of number."""

    pointers: tuple[Elements, ...]
    kind: Kind
    flags: Facts  # it can only be asked under these, and only matters there


class HasShapes(NamedTuple):
    """A compile-time test that a caller passes these with the shapes that they were traced with."""

    params: tuple[Param, ...]
    flags: Facts


# Where a guard fails, the kernel compiles to what it was.
Guard = HasElements | HasShapes


@dataclass(eq=False)
class Lanes:
    """A new accumulator."""

    term: Term  # the first that it collects; all have the same shape and steps
    shape: Shape
    flags: Facts  # it exists only under these
    masks: Facts  # it is merged only into these lanes of the total
    must_have_run: bool  # with nothing collected, merging it would change the total
    needs: Facts  # those of its flags without which its shape or the total may not exist
    has_run: Fact | None = None  # what says so, unless a variable has to

    @property
    def operator(self) -> Operator:
        return self.term.path.operator


class Contribution(NamedTuple):
    """A term, with where it is written."""

    term: Term
    place: Place
    facts: list[Fact]  # the conditions that do not hold there already
    held: bool = False  # its value has to be kept in a variable until then
    lanes: Lanes | None = None


@dataclass(eq=False)
class Plan:
    loop: Loop
    totals: Options  # the dtypes that the total may have
    removed: list[Value]  # the assignments, and the tests of `if`s, that go
    guards: list[Guard]


@dataclass(eq=False)
class Deferral(Plan):
    update: Update
    treatment: Treatment  # how the total is updated
    contributions: list[Contribution]
    lanes: list[Lanes]
    casts: bool  # the total's dtype is restored by a cast, and does not follow from promotion
    nan_start: bool = False  # the total may start as NaN, so the lanes must tell whether they met a number
    replaced_start: Bind | None = None  # the total's first assignment, if the merge leaves it nothing to do


@dataclass(eq=False)
class LaneSearch(Plan):
    search: Search
    shape: Shape
    axis: int
    first_offsets: list[Value] = field(default_factory=list)  # their sum, in the first trip, is the first index


class Site(NamedTuple):
    """One reduction, or call of a helper that reduces, that should leave its loop."""

    pattern: Pattern
    reduction: Value
    total: str
    loop: Loop
    outcome: Plan | Refusal

    @property
    def plan(self) -> Plan | None:
        return self.outcome if isinstance(self.outcome, Plan) else None
