"""The values that a kernel computes. Each has a row of `ops.py`, and a class here if it holds more than arguments."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING

from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.dtypes import ANY, DType
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.ops import Op
from ascend_reduce_lint.ir.structure import TOP, Block, Loop

if TYPE_CHECKING:
    from ascend_reduce_lint.ir.symbolic import Form
    from ascend_reduce_lint.source.resolver import Target, Variable

Shape = tuple["Value", ...]
NOWHERE = ast.Pass(lineno=0, col_offset=0)


class Value:
    __slots__ = (
        *("op", "args", "shape", "dtype", "static"),
        *("node", "statement", "block", "time", "inlined", "users", "form"),
    )

    def __init__(
        self, op: Op, args: Sequence[Value] = (), shape: Shape | None = None, dtype: DType = ANY, static: bool = False
    ) -> None:
        self.op = op
        self.args = args
        self.shape = shape  # None where it is not known
        self.dtype = dtype  # for `ops.DTYPE`, the one that it names
        self.static = static  # proved to be a constexpr
        self.node: ast.expr | ast.stmt = NOWHERE
        self.statement: ast.stmt = NOWHERE  # of the kernel's own text
        self.block: Block = TOP
        self.time = -1  # its place in `Trace.values`
        self.inlined = False  # computed inside a helper that the kernel calls
        self.users: list[Value] = []
        self.form: Form | None = None  # cached by `symbolic.form_of`

    def __repr__(self) -> str:
        return f"<{self.op} {getattr(self, 'name', '')} at {self.time}>"


class Literal(Value):
    __slots__ = ("constant",)

    def __init__(self, constant: object, node: ast.expr | ast.stmt = NOWHERE) -> None:
        Value.__init__(self, ops.LITERAL, (), (), dtypes.of_number(constant), True)
        self.constant = constant
        self.node = node


class Global(Value):
    """A variable outside the kernel, with its number if the file gives one."""

    __slots__ = ("name", "number", "variable")

    def __init__(self, variable: Variable, number: float | None) -> None:
        Value.__init__(self, ops.GLOBAL, (), (), dtypes.of_number(number), True)
        self.variable, self.name, self.number = variable, variable.name, number


class Symbol(Value):
    """A function, a module or a member of one."""

    __slots__ = ("targets",)

    def __init__(self, targets: list[Target]) -> None:
        Value.__init__(self, ops.SYMBOL, static=True)
        self.targets = targets


class Named(Value):
    """What a name means from some place on."""

    __slots__ = ("name",)

    def __init__(
        self, op: Op, name: str, args: Sequence[Value], shape: Shape | None, dtype: DType, static: bool = False
    ) -> None:
        Value.__init__(self, op, args, shape, dtype, static)
        self.name = name


class Param(Named):
    __slots__ = ()

    def __init__(self, name: str, shape: Shape | None = None, static: bool = False) -> None:
        Named.__init__(self, ops.PARAM, name, (), shape, ANY, static)
        self.dtype = DType(dtypes.PYTHON_NUMBER.options if static else ANY.options, self, (), () if static else (self,))


class Bind(Named):
    """An assignment of its one argument."""

    __slots__ = ()


class Phi(Named):
    """A name after an `if`. Its arguments are as those of `ops.CHOICE` and `ops.WHERE`: condition, then, else."""

    __slots__ = ()


class Carried(Named):
    """A name at the top of a loop's body. Its arguments are its start, and its value at the end of the body."""

    __slots__ = ("loop",)
    loop: Loop


class Result(Named):
    """A name after a loop. Its argument is the `Carried`, or for a name that the loop made, its last value."""

    __slots__ = ()


class Alias(Value):
    """An expression that only passes on `target`: a call of a helper, or an item of a tuple."""

    __slots__ = ("target",)

    def __init__(self, args: Sequence[Value], target: Value, static: bool) -> None:
        Value.__init__(self, ops.ALIAS, (*args, target), target.shape, target.dtype, static)
        self.target = target


class Expand(Value):
    __slots__ = ("new_axes",)
    new_axes: tuple[int, ...]  # where they stand in the result


class Nan(Enum):
    """What a maximum or minimum does with a NaN."""

    SKIPS = auto()
    PROPAGATES = auto()
    UNKNOWN = auto()


class Extremum(Value):
    """`ops.MAXIMUM` or `ops.MINIMUM`."""

    __slots__ = ("nan",)
    nan: Nan


class Reduce(Value):
    """One of `ops.REDUCTIONS`. Its first argument is the operand."""

    __slots__ = ("axis", "indexed", "keep_dims", "nan", "operator", "sums_in", "ties_left")
    operator: Operator | None  # None for a combiner that we do not recognise
    axis: Value | None  # None reduces over all axes
    keep_dims: bool | None  # None where a constexpr decides
    indexed: bool  # it gives an index, alone or beside the value
    ties_left: bool
    sums_in: Value | None  # `tl.sum(dtype=...)`
    nan: Nan


class Transfer(Value):
    """A load, a store or an atomic. Its first argument is the address."""

    __slots__ = ("data", "mask", "options")
    mask: Value | None
    data: Value | None  # what is written, or a load's `other`
    options: dict[str, Value]  # every argument, by its parameter


ZERO, ONE = Literal(0), Literal(1)
SELECTIONS = frozenset({ops.PHI, ops.CHOICE, ops.WHERE})


def origin(value: Value) -> Value:
    """The value behind any assignments and helper calls."""
    while True:
        if type(value) is Bind:
            value = value.args[0]
        elif type(value) is Alias:
            value = value.target
        else:
            return value


def is_absent(value: Value) -> bool:
    """Undefined or None: whoever computes with it has taken another path."""
    value = origin(value)
    return value.op is ops.UNDEFINED or (type(value) is Literal and value.constant is None)


def readers(value: Value) -> list[Value]:
    """The users that need its contents, and not only its shape or dtype."""
    return [user for user in value.users if user.op not in ops.TYPE_READERS]
