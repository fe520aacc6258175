"""What becomes of a reduction's result, where that decides whether a finding is worth making."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set

from ascend_reduce_lint.ir import ops
from ascend_reduce_lint.ir.operators import Operator
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import fill_of, leaves
from ascend_reduce_lint.ir.values import Alias, Reduce, Transfer, Value, origin, readers

_MAX_FOLLOWED = 200
_RENAMING = frozenset({ops.BIND, ops.CAST, ops.EXPAND, ops.BROADCAST, ops.PHI, ops.CHOICE, ops.CARRIED, ops.RESULT})
_LINEAR = frozenset({ops.ADD, ops.SUB, ops.MUL, ops.MAXIMUM, ops.MINIMUM})
_DERIVED = frozenset({ops.BIND, ops.ALIAS, ops.TUPLE, ops.CHOICE})
_INTEGER_ONLY = frozenset({ops.INDEX, ops.CDIV, ops.FLOOR_DIV, ops.SHIFT_LEFT, ops.SHIFT_RIGHT})


def _flow(start: Value, passes: Callable[[Value], bool]) -> Iterator[tuple[Value, Value]]:
    """Each value that `start` becomes through what `passes`, with each of its readers."""
    seen, pending = {start}, [start]
    for value in pending:  # it grows
        for user in readers(value):
            if type(user) is Alias and user.target is not value:
                continue
            yield value, user
            if user not in seen and len(seen) < _MAX_FOLLOWED and (type(user) is Alias or passes(user)):
                seen.add(user)
                pending.append(user)


def is_visible(value: Value) -> bool:
    """Whether it reaches a store, an atomic, a branch or a return."""
    flow = enumerate(_flow(value, lambda user: True), 1)
    return any(user.op.acts or user.op in (ops.USE, ops.TEST) or count == _MAX_FOLLOWED for count, (_, user) in flow)


def _is_exponent(value: Value) -> bool:
    scaled = _flow(value, lambda user: user.op in _RENAMING or user.op in (ops.MUL, ops.DIV, ops.WHERE))
    return any(user.op in (ops.EXP, ops.EXP2) for _, user in scaled)


def is_shift(maximum: Value) -> bool:
    """Whether it keeps exponentials in range, as in a softmax. Any number that is not too small does that as well."""
    if type(maximum) is not Reduce or maximum.indexed:
        return False
    flow = _flow(maximum, lambda user: user.op in _RENAMING or user.op in (ops.MAXIMUM, ops.WHERE, ops.MUL))
    return any(user.op is ops.SUB and user.args[1] is value and _is_exponent(user) for value, user in flow)


def floors_of(extremum: Value, operator: Operator) -> Iterator[float]:
    """The constants that it has to beat anyway, as after `m = 0.0` in `m = tl.maximum(m, tl.max(x))`."""
    for value, user in _flow(extremum, lambda user: user.op in (ops.BIND, ops.CAST, ops.ITEM)):
        if user.op in (operator.combine, ops.CLAMP) or user.op in ops.MIRRORED:
            other = origin(user.args[user.args[0] is value])
            while other.op in (ops.CARRIED, ops.RESULT):
                other = origin(other.args[0])
            if (fill := fill_of(other)) is not None:
                yield fill


def counts_something(data: Value) -> bool:
    """Whether it is used as a length or an index, which are not negative."""
    if getattr(data, "indexed", False):
        return False
    for value, user in _flow(data, lambda user: user.op in _RENAMING or user.op in _LINEAR):
        if user.op in _INTEGER_ONLY or (type(user) is Transfer and user.args[0] is value):
            return True
    return False


def is_corrected(total: Value) -> bool:
    """Whether the kernel takes the padding's share out again, as in `tl.sum(e) - (BLOCK - n)`."""
    lengths = {leaf for dim in total.args[0].shape or () for leaf in leaves(dim)}
    for value, user in _flow(total, lambda user: user.op in _RENAMING or user.op in (ops.ADD, ops.DIV)):
        if user.op in (ops.SUB, ops.ADD) and _counts_padding(user.args[user.args[0] is value], lengths):
            return True
    return False


def _counts_padding(value: Value, lengths: Set[Value], depth: int = 0) -> bool:
    value = origin(value)
    if value.op is ops.SUB and any(leaf in lengths for leaf in leaves(value)):
        return True
    if value.op is ops.SUM:  # as in `tl.sum((~mask).to(tl.int32))`
        return _is_of_positions(value.args[0])
    scales = value.op in (ops.MUL, ops.DIV, ops.CAST, ops.NEG) and depth < 6
    return scales and any(_counts_padding(arg, lengths, depth + 1) for arg in value.args)


def _is_of_positions(tile: Value, depth: int = 0) -> bool:
    tile = origin(tile)
    if not tile.shape or tile.op is ops.ARANGE:
        return True
    computed = (tile.op.lanewise or tile.op is ops.EXPAND) and depth < 6
    return computed and all(_is_of_positions(arg, depth + 1) for arg in tile.args)


def changes_in(loop: Loop, value: Value) -> bool:
    """Whether it may differ from trip to trip."""
    seen, pending = {value}, [value]
    for each in pending:  # it grows
        if loop.holds(each) and each.op not in ops.TYPE_READERS:
            if not (each.op.pure or each.op in _DERIVED) or len(seen) > _MAX_FOLLOWED:
                return True
            pending += (arg for arg in each.args if arg not in seen)
            seen.update(each.args)
    return False
