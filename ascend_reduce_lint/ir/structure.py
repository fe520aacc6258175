"""Where a kernel's values stand: blocks, loops and places."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ascend_reduce_lint.ir.values import Carried, Value


class Block:
    """A loop's body, one arm of an `if` or of a conditional expression, a `with`, or the kernel's own body."""

    __slots__ = ("condition", "loop", "parent", "start", "taken")

    def __init__(
        self, parent: Block | None, condition: Value | None = None, taken: bool = True, start: int = 0
    ) -> None:
        self.parent = parent
        self.condition = condition
        self.taken = taken
        self.start = start  # for an arm: the time at which its branch begins
        self.loop: Loop | None = parent.loop if parent else None

    def up_to(self, outer: Block | None) -> Iterator[Block]:
        """This block and those around it, short of `outer`."""
        block: Block | None = self
        while block and block is not outer:
            yield block
            block = block.parent


TOP = Block(None)


class Place(NamedTuple):
    """Just before a statement, or just after it."""

    statement: ast.stmt
    block: Block
    time: int  # that of the next value
    after: bool = False


class Loop:
    def __init__(self, node: ast.For | ast.While, block: Block) -> None:
        self.node = node
        self.block = block
        self.parent = block.loop
        self.body = Block(block)
        self.body.loop = self
        self.carried: dict[str, Carried] = {}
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
