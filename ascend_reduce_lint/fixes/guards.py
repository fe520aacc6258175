"""The compile-time tests under which a rewrite is exact. Where one fails, the original statements are compiled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ascend_reduce_lint.analysis.facts import Facts, compiled_under, fact, flags_among
from ascend_reduce_lint.fixes.expressions import Expressions
from ascend_reduce_lint.fixes.model import Guard, HasElements, HasShapes, Kind, Refusal, Refused
from ascend_reduce_lint.host.tensors import Integers
from ascend_reduce_lint.host.values import now
from ascend_reduce_lint.ir import dtypes, ops
from ascend_reduce_lint.ir.dtypes import DType
from ascend_reduce_lint.ir.functions import binary
from ascend_reduce_lint.ir.program import Program
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Literal, Param, Transfer, Value, origin

OPTIONS = {Kind.FLOATS: dtypes.FLOATS, Kind.INT64: frozenset({dtypes.INT64, dtypes.UINT64})}
_TAKE_ANYTHING = frozenset({ops.IS, ops.IS_NOT, ops.EQ, ops.NE, ops.NOT, ops.AND, ops.OR, ops.ZEROS, ops.STATIC_ASSERT})
_PAIRS = frozenset({ops.DOT, ops.JOIN, ops.INTERLEAVE, ops.GATHER})


class Guards:
    def __init__(self, trace: Trace, program: Program, expressions: Expressions) -> None:
        self.trace, self.program, self.expressions = trace, program, expressions
        self.top = trace.before(trace.function.node.body[0])

    def _flags_for(self, params: Iterable[Value], facts: Facts) -> Facts | None:
        """The flags under which these are certain not to be None, if `facts` imply them."""
        known, needed = flags_among(facts), frozenset[object]()
        for param in params:
            uses = dict.fromkeys(compiled_under(user.block) for user in _computing_with(param))
            # What both arms of a flag use is used whatever the flag.
            uses |= {each - {f}: None for each in uses for f in each if each - {f} | {f.opposite} in uses}
            implied = [flags for flags in uses if flags <= known]
            if not implied:
                return None
            needed |= min(implied, key=len)
        flags = frozenset(flag for flag in known if flag in needed)
        return flags if all(self.expressions.has(flag.condition, self.top) for flag in flags) else None

    def on_elements(self, dtype: DType, kind: Kind, facts: Facts) -> list[Guard]:
        """Tests that make an operand of this dtype one of that kind."""
        if dtype.options <= OPTIONS[kind]:
            return []
        asked = [(pointer, self._flags_for(pointer.bases, facts)) for pointer in dtype.floats_with]
        flags = min((flags for _, flags in asked if flags is not None), key=len, default=None)
        if flags is None:
            raise Refused(Refusal.DTYPE)
        pointers = tuple(pointer for pointer, needs in asked if needs == flags)
        names = [[base.name for base in pointer.bases if type(base) is Param] for pointer in pointers]

        def fails(given: object) -> bool:
            return isinstance(given, Integers) and dtypes.BY_NAME.get(given.dtype) not in OPTIONS[kind]

        launches = self.program.arguments(self.trace.function)
        if all(any(fails(now(launch[name])) for name in bases) for launch in launches for bases in names):
            raise Refused(Refusal.INTEGERS)
        return [HasElements(pointers, kind, flags)]

    def on_shapes(self, loop: Loop, facts: Facts) -> list[Guard]:
        """What the file does not launch may be a helper, and a kernel of another file may pass it tiles."""
        function = self.trace.function
        called = bool(self.program.call_sites(function))
        if not called and self.program.launches.is_launched(function):
            return []
        if not called and (self.program.launches.is_looked_up(function) or self._stores_tile_to_scalar()):
            raise Refused(Refusal.CALLERS)
        scalars = _inputs(bound for each in self.trace.loops for bound in each.bounds or () if each in loop.nest())
        inside = _inputs(self.trace.values[loop.start : loop.end], lanewise=False)
        groups: dict[Facts, list[Param]] = {}
        for param in self.trace.params.values():
            if param not in inside or param in scalars or param.static:
                continue
            flags: Facts | None
            if any(_computing_with(param)):
                # Its own flags do, if the loop only reads it under them.
                reads = [compiled_under(user.block) for user in _computing_with(param) if loop.holds(user)]
                flags = self._flags_for([param], frozenset.intersection(*reads) if reads else facts)
            elif _is_optional(param):
                flags = None if param.shape else frozenset({fact(binary(ops.IS_NOT, param, Literal(None)))})
            else:
                continue
            if flags is None or param.shape is None or any(map(_takes_block_pointer, param.users)):
                raise Refused(Refusal.CALLERS)
            groups.setdefault(flags, []).append(param)
        return [HasShapes(tuple(params), flags) for flags, params in groups.items()]

    def _stores_tile_to_scalar(self) -> bool:
        """That does not compile, so the address is a tile that a caller passes."""
        stores = (value for value in self.trace.values if type(value) is Transfer and value.op.acts)
        return any(store.args[0].shape == () and store.data and store.data.shape for store in stores)


def _uses(param: Value) -> Iterator[tuple[Value, Value]]:
    """Each user, with the name under which it reads the parameter."""
    names = [param]
    for value in names:  # it grows
        for user in value.users:
            if user.op in (ops.BIND, ops.CARRIED):
                names += [] if user in names else [user]
            else:
                yield user, value


def _computing_with(param: Value) -> Iterator[Value]:
    """The users that need it to be a number or a pointer."""
    for user, value in _uses(param):
        operands = user.args if user.op.lanewise and user.op is not ops.CAST else user.args[: 1 + (user.op in _PAIRS)]
        if value in operands and (user.op.pure or type(user) is Transfer) and user.op not in _TAKE_ANYTHING:
            yield user


def _is_optional(param: Value) -> bool:
    """Whether it may be None, and shapes a result where it is not."""
    for user, value in _uses(param):
        texts = (origin(arg) for arg in user.args)
        if type(user) is Transfer and value in (user.mask, user.data):
            return True
        if user.op in (ops.EQ, ops.NE) and not any(type(t) is Literal and isinstance(t.constant, str) for t in texts):
            return True
    return False


def _takes_block_pointer(user: Value) -> bool:
    if user.op is ops.CARRIED:
        return any(_takes_block_pointer(inner) for inner in user.users if inner.op is not ops.CARRIED)
    return user.op is ops.ADVANCE or (type(user) is Transfer and "boundary_check" in user.options)


def _inputs(values: Iterable[Value], lanewise: bool = True) -> set[Value]:
    """All that these are computed from. If `lanewise`, only what is broadcast into them."""
    found, pending = set(), list(values)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += value.args if not lanewise or value.op.lanewise or value.op is ops.BIND else ()
    return found
