"""What planning hands on: a plan that leaves the rewriter nothing to judge, or a named refusal."""

from __future__ import annotations

import ast
from enum import Enum
from typing import NamedTuple

from ascend_reduce_lint.ir.values import Loop, Value


class Refusal(Enum):
    """Why a finding has no fix, and what the user can do about it."""

    SHAPE = "the operand's shape cannot be inferred; give it one with `tl.reshape` or `tl.broadcast_to`"
    SHAPE_NOT_BEFORE_LOOP = "the operand's shape cannot be written before the loop; define its sizes there"
    DTYPE = "the accumulator's dtype is not certain; start it with the operand's dtype, or cast the operand"
    CAST = "casting each partial result may round or wrap it; cast the operand instead, before it is reduced"
    ARGUMENT = "an argument of the reduction changes in the loop; define it before the loop"
    UNDEFINED = "the accumulator exists only under a condition; start it unconditionally"
    NAN_MIXED = "the reduction and the update treat NaN differently; use the same form and `propagate_nan` throughout"
    NAN_FORGETS = "this `tl.where` lets a NaN replace the accumulator; write `tl.where(new > old, new, old)`"
    GATED = "the update is selected by `tl.where`; move the condition onto the operand"
    TANGLED = "the update is spread over several statements; write it as one assignment to the accumulator"
    TEMPORARY = "the shape or dtype of a partial result is read elsewhere; take it from the operand instead"
    NO_LANGUAGE = "`triton.language` has no name here; add `import triton.language as tl`"
    SHADOWED = "the rewrite needs the builtin `float`; rename what shadows it"
    FACTOR = "the rescaling factor's shape is not that of the sum; broadcast it to that shape"
    INDEX_ORDER = "the index does not plainly grow by one block each iteration; write it as `start + index`"
    TIE_BREAK = "ties do not go to the first index; compare with `>` or `<`, and keep `tie_break_left`"
    NOT_REPEATABLE = "keeping its NaN behaviour needs a loop that can run twice; give the search a loop of its own"


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class Tile(NamedTuple):
    """A new accumulator, for the UB estimate."""

    operand: Value  # it has the shape of this
    bits: int
    spare: bool = False  # it needs a second buffer: it is updated by `tl.where`, or under an `if`


class Plan:
    """Lines of code may span several rows, and are indented relative to where they go."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.before: list[str] = []
        self.after: list[str] = []
        self.inserted: dict[ast.stmt, list[str]] = {}  # placed where the statement stands
        self.removed: dict[ast.stmt, set[ast.AST]] = {}  # the assignment targets that go; itself, for all of it
        self.tiles: list[Tile] = []
        self.moved: set[Value] = set()  # the reductions that leave the loop

    def insert(self, statement: ast.stmt, *lines: str) -> None:
        self.inserted.setdefault(statement, []).extend(lines)

    def remove(self, bind: Value) -> None:
        self.removed.setdefault(bind.statement, set()).add(bind.node)


class Site(NamedTuple):
    """One reduction that should leave its loop."""

    code: str
    reduction: Value
    total: str
    loop: Loop
    outcome: Plan | Refusal
