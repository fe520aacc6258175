"""How each operator is written, for lanes and for the total."""

from __future__ import annotations

from ascend_reduce_lint.analysis.accumulators import Step
from ascend_reduce_lint.analysis.terms import Term
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.fixes.spelling import Speller
from ascend_reduce_lint.ir.dtypes import DType, is_int
from ascend_reduce_lint.ir.operators import Operator


def nan_form(steps: list[Step], terms: list[Term], total: DType) -> str:
    """The one way in which an accumulator's updates treat NaN: "plain", "strict" or "nan"."""
    forms = {"plain" if step.form == "folded" else step.form for step in steps}
    if "gated" in forms:
        raise Refused(Refusal.GATED)
    if is_int(total):
        return "plain"
    if "forgets" in forms:
        raise Refused(Refusal.NAN_FORGETS)
    propagating = {reduction.detail.propagates_nan for term in terms for reduction in term.reductions}
    if len(forms) > 1 or propagating != {forms == {"nan"}}:
        raise Refused(Refusal.NAN_MIXED)
    return forms.pop()


def combined(operator: Operator, form: str, total: str, value: str, speller: Speller, inverse: bool = False) -> str:
    """An expression that folds `value` into `total`. The strict form reads `value` twice."""
    function = operator.combines[0]
    if not operator.better:
        return f"{total} {operator.inverse if inverse else function} {value}"
    if form == "strict":
        return f"{speller.tl('where')}({value} {operator.better} {total}, {value}, {total})"
    option = f", propagate_nan={speller.tl('PropagateNan.ALL')}" if form == "nan" else ""
    return f"{speller.tl(function)}({total}, {value}{option})"


def update(operator: Operator, form: str, total: str, value: str, speller: Speller, inverse: bool = False) -> list[str]:
    if not operator.better:
        return [f"{total} {operator.inverse if inverse else operator.combines[0]}= {value}"]
    lines = []
    if form == "strict" and not value.isidentifier():
        name = speller.fresh(f"{total}_new")
        lines, value = [f"{name} = {value}"], name
    return [*lines, f"{total} = {combined(operator, form, total, value, speller)}"]


def lane_form(form: str, lanes: DType) -> str:
    """On Ascend `tl.maximum` costs 7 instructions on floats, where `tl.where` costs 2, and 1 on integers.

    Both skip a NaN in the new value, and lanes never hold one.
    """
    return form if form == "nan" else "plain" if is_int(lanes) else "strict"


def lanes_name(total: str, speller: Speller) -> str:
    stem = total.rstrip("_")
    return speller.fresh(f"{stem}_lanes" if "acc" in stem.lower() else f"{stem}_acc")
