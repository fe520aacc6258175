"""The words for a reduction that should leave its loop, with its fix's grade or the reason why it has none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ascend_reduce_lint.fixes.model import Pattern, Refusal
from ascend_reduce_lint.fixes.room import Fit, Grade
from ascend_reduce_lint.lints.kernel import Diagnostic, Kernel
from ascend_reduce_lint.ub.targets import Target

REASONS = {
    Refusal.SHAPE: "the operand's shape cannot be inferred; give it one with `tl.reshape` or `tl.broadcast_to`",
    Refusal.SHAPE_NOT_BEFORE_LOOP: "the operand's shape cannot be written before the loop; define its sizes there",
    Refusal.DTYPE: "the dtypes are not certain; give the accumulator one, and cast the operand to it",
    Refusal.CAST: "casting each partial result may round or wrap it; cast the operand instead, before it is reduced",
    Refusal.INTEGERS: "lanes would round or wrap these integers otherwise than blocks do; "
    "cast the operand to the accumulator's dtype",
    Refusal.SLOW_LANES: "Ascend would run int64 lanes element by element; use an int32 accumulator if it is enough",
    Refusal.LEADING_AXIS: "triton-ascend can miscompile a 3-D accumulator that is reduced over its first axis; "
    "index the tile in two dimensions",
    Refusal.ARGUMENT: "an argument of the reduction changes in the loop; define it before the loop",
    Refusal.UNDEFINED: "the accumulator exists only under a condition; start it unconditionally",
    Refusal.NAN_MIXED: "the reduction and the update may treat NaN differently; use one form and one literal "
    "`propagate_nan` throughout",
    Refusal.NAN_FORGETS: "this `tl.where` lets a NaN replace the accumulator; write `tl.where(new > old, new, old)`",
    Refusal.MASK: "a mask that changes in the loop selects the update; apply it to the operand instead",
    Refusal.TANGLED: "the operand and the conditions of its update do not all exist at one place; "
    "write the update as one assignment",
    Refusal.TEMPORARY: "the shape or dtype of a partial result matters elsewhere; give it a name of its own, "
    "and take types from the operand",
    Refusal.EFFECT: "the update's statement may have a side effect; move that to a statement of its own",
    Refusal.HELPER: "the reduction is inside the helper; return the tile, and reduce it here",
    Refusal.CALLERS: "the shapes that its callers pass cannot be seen or checked; launch or call it in this file",
    Refusal.NO_LANGUAGE: "`triton.language` has no name here; add `import triton.language as tl`",
    Refusal.SHADOWED: "the rewrite needs the builtins `float` and `len`; rename what shadows them",
    Refusal.DANGLING: "a `; \\` continues a line into an empty one; delete it",
    Refusal.FACTOR: "the rescaling factor's shape is not that of the sum; broadcast it to that shape",
    Refusal.INFINITE_FACTOR: "the rescaling factor may be infinite, which would turn an empty lane into NaN",
    Refusal.INDEX_ORDER: "the index does not plainly grow by one block each iteration; write it as `start + index`",
    Refusal.TIE_BREAK: "ties do not go to the first index; compare with `>` or `<`, and keep `tie_break_left`",
    Refusal.NOT_REPEATABLE: "keeping its NaN behaviour needs a loop that can run twice; give the search its own loop",
}


def spelled(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


def _doubt(grade: Grade, target: Target) -> str:
    buffer, at = f"{target.name}'s UB", f"at {spelled(grade.sizes)} " if grade.sizes else ""
    advice = f"{spelled(grade.largest)} would fit" if grade.largest else "use smaller tiles"
    match grade.fit:
        case Fit.UNBOUNDED:
            flags = " ".join(f"--assume {name}={size}" for name, size in grade.largest.items())
            return f"cannot bound {', '.join(grade.largest)}; `{flags}` is the most estimated to fit {buffer}"
        case Fit.OVERFLOWS:
            need = f"about {grade.needs / 1024:.0f} KiB of {buffer} of {target.ub_bytes // 1024} KiB"
            return f"{at}the fixed kernel needs {need}; {advice}"
        case Fit.LOSES_DOUBLE_BUFFERING:
            return f"{at}the fixed kernel may lose its double buffering; {advice}"
    return f"the tile sizes cannot be worked out, so the fix may not fit {buffer}; run `verify`"


def diagnostics(kernel: Kernel, pattern: Pattern) -> Iterator[Diagnostic]:
    sites, fix = kernel.planned
    for site in (site for site in sites if site.pattern is pattern):
        message = f"`{kernel.callee(site.reduction)}` runs in every iteration but only feeds `{site.total}`"
        if isinstance(site.outcome, Refusal):
            message += f" (no fix: {REASONS[site.outcome]})"
        elif fix and not fix.grade.safe:
            message += f" (unsafe fix: {_doubt(fix.grade, kernel.target)})"
        advice = f"Accumulate `{site.total}` per lane, and reduce once after the loop"
        yield Diagnostic(site.reduction, message, advice, fix if site.plan else None, site.loop)
