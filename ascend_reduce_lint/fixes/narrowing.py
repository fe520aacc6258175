"""The edits that make loops, and what they were given, use a step in the place of their block."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ascend_reduce_lint.analysis.positions import NotAStrip
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir import dtypes, ops, symbolic
from ascend_reduce_lint.ir.structure import Loop
from ascend_reduce_lint.ir.symbolic import form_of, number, same
from ascend_reduce_lint.ir.values import Bind, Named, Transfer, Value, origin
from ascend_reduce_lint.source.edits import Edit, apply_edits

_MAX_INLINED = 40  # characters


class Narrowing:
    def __init__(self, speller: Speller, block: Value, step: str) -> None:
        self.speller, self.trace, self.source = speller, speller.trace, speller.source
        self.block, self.step = block, step
        self.statements: list[ast.stmt] = []  # those that use the step
        self._loops: list[Loop] = []
        self._parts: list[tuple[ast.AST, ast.stmt]] = []  # the text to narrow, with the statement that runs it
        self._headers: list[Edit] = []
        self._given: set[Value] = set()  # values from before the loops that depend on the block
        self._copies: dict[Value, str] = {}

    def add(self, loop: Loop, whole_blocks: bool) -> None:
        node = loop.node
        self._loops.append(loop)
        self.statements.append(node)
        self._parts += [(statement, statement) for statement in node.body]
        for value in self.trace.values[loop.start : loop.end]:
            if value is not loop.index and (value.op is not ops.CARRIED or value.users):
                self._collect(value)
        if isinstance(node, ast.While):
            self._parts.append((node.test, node))
        elif loop.bounds and isinstance(node.iter, ast.Call):
            self._header(loop, node.iter, whole_blocks)

    def _is_wide(self, value: Value) -> bool:
        return any(same(dim, self.block) for dim in value.shape or ())

    def _collect(self, value: Value, scalars: bool = False) -> None:
        for arg in value.args:
            wanted = self._is_wide(arg) or not isinstance(arg, Named) or (scalars and _counts(arg, self.block))
            if wanted and arg.time >= 0 and arg not in self._given and not self._loops[-1].holds(arg):
                self._given.add(arg)
                if not (arg.op is ops.RESULT and any(loop.holds(arg.args[0]) for loop in self._loops)):
                    self._collect(arg, scalars)

    def _header(self, loop: Loop, call: ast.Call, whole_blocks: bool) -> None:
        assert loop.bounds and loop.index
        start, stop, step = loop.bounds
        nodes = dict(zip(("arg1", "arg2", "step"), call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
        first, last = (nodes["arg1"], nodes["arg2"]) if "arg2" in nodes else (None, nodes["arg1"])
        _, begins, _ = self.trace.spans[loop.node]
        if whole_blocks and any(value.op.acts for value in self.trace.values[begins : loop.start]):
            raise NotAStrip  # the bounds are about to be written twice
        tl, loaded = self.speller.tl, _may_be_narrow(start) or _may_be_narrow(stop)

        def wide(code: str) -> str:
            return f"{tl('cast')}({code}, {tl('int32')})" if loaded else code

        if number(step) != 1:
            self._parts.append((nodes["step"], loop.node))
            span = symbolic.add(form_of(stop), form_of(start), -1)
            if whole_blocks and not _is_multiple(span, self.block):
                block, begin, end = self._tight(nodes["step"]), self._tight(nodes["arg1"]), self._tight(last)
                end = f"{tl('maximum')}({end}, {begin})" if loaded else end  # an unsigned difference would wrap
                length, offset = (
                    (self.source.code(last), "") if number(start) == 0 else (f"{end} - {begin}", f"{begin} + ")
                )
                self._replace(last, f"{offset}{tl('cdiv')}({length}, {wide(block)}) * {block}")
        elif whole_blocks:
            parts = f"{self.speller.code(self.block, self.trace.before(loop.node), tight=True)} // {self.step}"
            for node in [last, *([first] if first and number(start) != 0 else [])]:
                self._replace(node, f"{self._tight(node)} * {wide(parts) if loaded else f'({parts})'}")
        else:
            self._parts.append((last, loop.node))
            self._collect(Value(ops.USE, [stop]) if isinstance(stop, Named) else stop, scalars=True)

    def _tight(self, node: ast.expr) -> str:
        code = self.source.code(node)
        return code if isinstance(node, ast.Name | ast.Call | ast.Constant | ast.Attribute) else f"({code})"

    def _replace(self, node: ast.expr, text: str) -> None:
        self._headers.append(Edit(self.source.start(node), self.source.end(node), text))

    def edits(self) -> list[Edit]:
        binds = sorted((value for value in self._given if type(value) is Bind), key=lambda value: value.time)
        shared: set[Value] = set()
        for value in sorted(self._given, key=lambda value: -value.time):
            if any(self._keeps_block(user) or user in shared for user in value.users):
                shared.add(value)
        edits = list(self._headers)
        for bind in binds:
            if bind.inlined:
                continue
            node = _assigned(bind)
            own = list(self._edits_in(node, bind.statement))
            if not own:
                continue
            self.statements.append(bind.statement)
            if bind not in shared:
                edits += own
                continue
            start, statement = self.source.start(node), bind.statement
            text = apply_edits(
                self.source.text[start : self.source.end(node)], (Edit(a - start, b - start, t) for a, b, t in own)
            )
            if isinstance(statement, ast.AugAssign) or not self.source.stands_alone(statement):
                raise NotAStrip
            if (
                len(text) <= _MAX_INLINED
                and isinstance(node, ast.Call | ast.Subscript)
                and self._reads_only_fixed(node)
            ):
                self._copies[bind] = text
            else:
                self._copies[bind] = self.speller.fresh(f"{bind.name}_{self.step.lower()}")
                newline, end = (
                    self.source.newline(statement.lineno),
                    self.source.line_start((statement.end_lineno or 0) + 1),
                )
                edits.append(
                    Edit(end, end, f"{self.source.indent(statement.lineno)}{self._copies[bind]} = {text}{newline}")
                )
        return edits + [edit for part in self._parts for edit in self._edits_in(*part)]

    def _keeps_block(self, user: Value) -> bool:
        """Whether something outside the loops reads it."""
        return (
            user not in self._given
            and user.op is not ops.DTYPE
            and not any(loop.holds(user) or user.statement is loop.node for loop in self._loops)
            and not self._finishes(user)
        )

    def _finishes(self, user: Value) -> bool:
        return user.op is ops.RESULT or (user.op in ops.REDUCTIONS and origin(user.args[0]).op in (ops.RESULT, ops.PHI))

    def _reads_only_fixed(self, node: ast.expr) -> bool:
        """Whether its names are never assigned again, so that its text means the same anywhere."""
        bindings = self.trace.function.bindings
        names = [part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id in bindings]
        return all(len(bindings[name.id]) == 1 and self.trace.at[name].op is ops.PARAM for name in names)

    def _edits_in(self, root: ast.AST, statement: ast.stmt) -> Iterator[Edit]:
        _, start, end = self.trace.spans.get(statement, (None, 0, 0))
        values = {
            arg.node: arg for value in self.trace.values[start:end] for arg in value.args if not isinstance(arg, Named)
        }
        pending = [root]
        while pending:
            node = pending.pop()
            value = self.trace.at.get(node) or values.get(node)  # type: ignore[call-overload]
            loads = isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)
            if (
                value
                and loads
                and isinstance(node, ast.expr)
                and (value in self._copies or (value.static and same(value, self.block)))
            ):
                yield Edit(self.source.start(node), self.source.end(node), self._copies.get(value, self.step))
            elif not (value and value.op is ops.MUL and any(origin(arg).op is ops.PROGRAM_ID for arg in value.args)):
                pending += ast.iter_child_nodes(node)


def _assigned(bind: Bind) -> ast.expr:
    match bind.statement:
        case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=values)) if bind.node in targets:
            return values[targets.index(bind.node)]
        case ast.Assign(value=node) | ast.AugAssign(value=node) | ast.AnnAssign(value=node) if node:
            return node
    raise NotAStrip


def _counts(value: Value, block: Value) -> bool:
    divides = origin(value).op in (ops.CDIV, ops.FLOOR_DIV)
    return divides and same(origin(value).args[1], block)


def _may_be_narrow(bound: Value, depth: int = 0) -> bool:
    """A launch passes integers of at least 32 bits, but a load may give any."""
    if (bound := origin(bound)).dtype.options <= {dtypes.INT32, dtypes.INT64} or bound.op in (ops.PARAM, ops.INDEX):
        return False
    return type(bound) is Transfer or depth > 8 or any(_may_be_narrow(arg, depth + 1) for arg in bound.args)


def _is_multiple(length: symbolic.Form, block: Value) -> bool:
    if known := number(block):
        return all(coefficient % known == 0 for _, coefficient in length)
    return type(origin(block)) is not Value and not symbolic.split_linear(length, origin(block))[1]
