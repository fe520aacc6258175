"""A kernel as a graph: one `Value` for each thing it computes, placed in the blocks and loops of its text."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ascend_reduce_lint.ir.operators import Operator
    from ascend_reduce_lint.source.module import Function

Shape = tuple["Value", ...]

MERGES = frozenset({"phi", "carried", "result"})
TRANSFERS = frozenset({"load", "store", "atomic"})
NAMED = MERGES | {"bind", "param"}


class Value:
    """One computed thing. `op` is an operator ("+", "<"), a Triton function ("load", "where") or one of:

    op          args                      detail
    literal                               the Python value
    param                                 its name
    global                                (the Variable, its number if the file gives one)
    bind        the assigned value        the name assigned to
    phi         then, else, condition     the name that an `if` merges
    carried     start, end of the body    the name that a loop carries
    result      the carried value         that name after the loop
    index       the loop's bounds         the loop variable's name
    dtype, shape_of, tuple, item          compile-time facts about other values
    cast        operand, dtype
    expand      operand                   where the new axes stand in the result
    reduce      operand                   a Reduction
    call        arguments                 what the helper returns, where we could follow it
    effect      whatever it reads         a branch, a return, or a statement that we do not model
    """

    __slots__ = (
        *("op", "args", "shape", "dtype", "detail", "static"),
        *("node", "statement", "block", "time", "inlined", "users", "form"),
    )

    def __init__(
        self,
        op: str,
        args: Sequence[Value] = (),
        shape: Shape | None = None,
        dtype: str | Value | None = None,
        detail: Any = None,
        static: bool = False,
    ) -> None:
        self.op = op
        self.args = args
        self.shape = shape
        self.dtype = dtype
        self.detail = detail
        self.static = static  # known at compile time
        self.node: Any = None
        self.statement: Any = None
        self.block: Block = TOP
        self.time = -1  # its place in `Trace.values`
        self.inlined = False  # computed inside a helper that the kernel calls
        self.users: list[Value] = []
        self.form: Any = None  # cached by `symbolic.form_of`

    def __repr__(self) -> str:
        return f"<{self.op} {self.detail!r} at {self.time}>"


class Reduction(NamedTuple):
    operator: Operator | None  # None for a combiner that we do not recognise
    axis: Value | None  # None reduces over all axes
    keep_dims: bool = False
    indexed: bool = False  # it gives an index, alone or beside the value
    dtype: Value | None = None
    propagates_nan: bool = False
    ties_left: bool = True


class Block:
    """A loop's body, one arm of an `if`, or the kernel's own body."""

    __slots__ = ("condition", "loop", "parent", "taken")

    def __init__(self, parent: Block | None, condition: Value | None = None, taken: bool = True) -> None:
        self.parent = parent
        self.condition = condition
        self.taken = taken
        self.loop: Loop | None = parent.loop if parent else None

    def up_to(self, outer: Block | None) -> Iterator[Block]:
        """This block and those around it, short of `outer`."""
        block: Block | None = self
        while block and block is not outer:
            yield block
            block = block.parent


TOP = Block(None)


class Loop:
    def __init__(self, node: ast.For | ast.While, block: Block, entry: dict[str, Value], assigned: set[str]) -> None:
        self.node = node
        self.block = block
        self.parent = block.loop
        self.body = Block(block)
        self.body.loop = self
        self.entry = entry  # what each name means just before the loop
        self.assigned = assigned
        self.carried: dict[str, Value] = {}
        self.index: Value | None = None
        self.bounds: tuple[Value, Value, Value] | None = None
        self.unrolled = False
        self.plain = True  # a range or a while that only ends by its condition
        self.start = self.end = 0

    def holds(self, value: Value) -> bool:
        return self.start <= value.time < self.end

    def nest(self) -> Iterator[Loop]:
        """This loop and those around it, from the inside out."""
        loop: Loop | None = self
        while loop:
            yield loop
            loop = loop.parent


class Trace:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.values: list[Value] = []
        self.loops: list[Loop] = []  # outer loops before inner ones
        self.params: dict[str, Value] = {}
        self.at: dict[ast.AST, Value] = {}  # the value of each name and call in the kernel's own text
        self.helper_calls: list[tuple[Function, dict[str, Value]]] = []

    @cached_property
    def reductions(self) -> list[Value]:
        """Those in the kernel's own text."""
        return [value for value in self.values if value.op == "reduce" and not value.inlined]

    def link_users(self) -> None:
        """Fill `Value.users`. A merge that nothing reads is no use of its inputs."""
        pending = [value for value in self.values if value.op not in MERGES]
        while pending:
            value = pending.pop()
            for arg in value.args:
                if arg.time >= 0:
                    if arg.op in MERGES and not arg.users:
                        pending.append(arg)
                    arg.users.append(value)


_LITERAL_DTYPES: dict[type, str] = {bool: "int1", int: "int32", float: "float32"}


def literal(constant: object, node: ast.expr | None = None) -> Value:
    dtype = _LITERAL_DTYPES.get(type(constant))
    if dtype and isinstance(constant, int | float) and not 2**-126 < abs(constant) < 2**31:
        dtype = _dtype_of_extreme(constant) or dtype
    value = Value("literal", (), (), dtype, constant, True)
    value.node = node
    return value


def _dtype_of_extreme(number: float) -> str | None:
    if isinstance(number, float):
        return "float64" if 0 < abs(number) < 2**-126 or (2 - 2**-23) * 2**127 < abs(number) < math.inf else None
    if -(2**31) <= number < 2**31:
        return None
    return "uint32" if 0 < number < 2**32 else "int64" if number < 2**63 else "uint64"


ZERO, ONE = literal(0), literal(1)


def origin(value: Value) -> Value:
    """The value behind any assignments and helper calls."""
    while True:
        if value.op == "bind":
            value = value.args[0]
        elif value.op == "call" and value.detail is not None:
            value = value.detail
        else:
            return value


def readers(value: Value) -> list[Value]:
    """The users that need its contents, and not only its shape or dtype."""
    return [user for user in value.users if user.op not in ("dtype", "shape_of")]
