"""Whether the statements of a slice can be taken out of a loop, and which of them need not be."""

from __future__ import annotations

import ast
from collections.abc import Set

from ascend_reduce_lint.analysis.facts import facts_of
from ascend_reduce_lint.analysis.updates import Term, Update
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.ir import ops, shapes
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Bind, Carried, Named, Value


def is_elif(statement: ast.stmt, trace: Trace) -> bool:
    source = trace.function.module.source
    return isinstance(statement, ast.If) and source.text.startswith("elif", source.start(statement))


def kept_statements(update: Update, trace: Trace) -> set[ast.stmt]:
    """Those that only fold into the total something that stays in the loop, just where the normal form would."""
    members = update.slice
    terms: dict[ast.stmt, list[Term]] = {}
    for term in update.terms:
        terms.setdefault(term.join.statement, []).append(term)
    kept = set()
    for statement, own in terms.items():
        block, start, end = trace.spans[statement]
        values = [value for value in trace.values[start:end] if value in members.values]
        names = [value for value in (*values, *(arg for v in values for arg in v.args)) if isinstance(value, Named)]
        facts = facts_of(block, members.loop.body)
        if (
            not members.factors
            and len({term.join for term in own}) == len(own) == sum(value in members.joins for value in values)
            and all(not term.deferred and not term.path.steps and term.path.facts == facts for term in own)
            and all(value.name == members.carried.name for value in names if value in members.values)
            and all(value in members.state for value in values)
            and all(term.value in term.join.args for term in own)
            and any(type(value) is Bind for value in values)
            and all(value.op is not ops.CAST for value in members.values)
        ):
            kept.add(statement)
    return kept


def check_removable(removed: list[Value], members: Set[Value], total: Carried | None, trace: Trace) -> None:
    """`removed` holds assignments and the tests of `if`s. Nothing but `members` may miss them."""
    gone = set(removed)
    for value in removed:
        _, start, end = trace.spans[value.statement]
        within = trace.values[start:end]
        if any(other.op.acts for other in within):
            raise Refused(Refusal.EFFECT)
        if value.op is ops.TEST:
            only_assigns = all(o in gone or o is value or o.op not in (ops.BIND, ops.TEST, ops.USE) for o in within)
            if is_elif(value.statement, trace) or not only_assigns:
                raise Refused(Refusal.TANGLED)
        elif type(value) is Bind:
            _check_assignment(value, gone, members, total, trace)
    if total:
        assignments = (v for v in trace.values[total.loop.start : total.loop.end] if type(v) is Bind and not v.inlined)
        if any(value.name == total.name and value not in members for value in assignments):
            raise Refused(Refusal.TANGLED)
    # Only the total outlives its statements, and keeps its type.
    for value in members:
        outlives = total and isinstance(value, Named) and value.name == total.name and _has_type_of(value, total)
        if not outlives and any(user.op in ops.TYPE_READERS and user not in members for user in value.users):
            raise Refused(Refusal.TEMPORARY)


def _has_type_of(value: Value, other: Value) -> bool:
    return value is other or (shapes.equal(value.shape, other.shape) and value.dtype.same_as(other.dtype))


def _check_assignment(bind: Bind, gone: Set[Value], members: Set[Value], total: Carried | None, trace: Trace) -> None:
    match bind.statement:
        case ast.Assign([ast.Tuple(elts=targets)], ast.Tuple(elts=values)) if len(targets) == len(values):
            separable = bind.node in targets
        case ast.Assign([ast.Name()]) | ast.AugAssign() | ast.AnnAssign():
            separable = True
        case _:
            _, start, end = trace.spans[bind.statement]
            separable = all(value in gone for value in trace.values[start:end] if type(value) is Bind)
    if not separable:
        raise Refused(Refusal.TANGLED)
    # The name keeps its earlier value. A loop or an `if` that merges it needs that to be of the same type.
    earlier = trace.meaning(bind.name, trace.before(bind.statement))
    if earlier and earlier not in members and not (total and total.name == bind.name):
        loop = bind.block.loop
        carried = loop and any(bind.name in each.carried for each in loop.nest()) and earlier.op is not ops.CARRIED
        merged = any(user.op is ops.PHI for user in bind.users) and earlier.block is bind.block
        if (carried or merged) and not _has_type_of(earlier, bind):
            raise Refused(Refusal.TEMPORARY)
