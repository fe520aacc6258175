"""Forms of the pattern: those that are rewritten, those that are refused, and those that stay quiet."""

import pytest
from samples import FIXED, SAFE
from support import IMPORTS, assert_same_outputs, interpret, kernel, requests_for

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.fixes.model import Refusal
from ascend_reduce_lint.lints.wording import REASONS

RULES = ["ARL001", "ARL002", "ARL003", "ARL004", "ARL005"]
RUN = """

def run():
    outputs = []
    for n, flag in ((100, True), (100, False), (0, True)):
        x = torch.randn(512)
        x[40] = x[70] = 9.0
        x[20] = {special}
        outputs.append(torch.ones(64))
        kernel[(1,)](x, outputs[-1], n, FLAG=flag, WIDTH=8 if flag else None, BLOCK=16)
    return outputs
"""
LOW = '-float("inf")'
SEARCH = f"""
    total = {LOW}
    index = -1
    LOOP {LOW}
        top, lane = tl.max(x, 0, return_indices=True)
        better = top {{}} total
        total = tl.where(better, top, total)
        index = tl.where(better, {{}}, index)
    """


def module(body, special="0.5"):
    stores = "\ntl.store(out_ptr, total)" + "\ntl.store(out_ptr + 1, index)" * ("index = " in body)
    lines = [line.removeprefix("    ") for line in body.strip("\n").rstrip().split("\n")]
    text = "\n".join(lines if body.startswith("\n") else body.split("\n"))
    return kernel(
        text + stores * ("tl.store" not in text),
        "FLAG: tl.constexpr, WIDTH: tl.constexpr, ",
        after=RUN.format(special=special),
    )


def summing(update, start="0.0", other=""):
    return f"total = {start}\nLOOP {other}\n" + "".join(f"    {line}\n" for line in update.split("\n"))


REWRITTEN = {
    "a mean over no elements": summing("total += tl.sum(x) / n"),
    "a scale under a condition": summing("if start > 16:\n    total += (1.0 / n) * tl.sum(x)"),
    "a scale computed in the loop": summing("weight = tl.rsqrt(n * 1.0)\ntotal += weight * tl.sum(x)"),
    "two sums under one scale": summing("total -= (tl.sum(x) - tl.sum(x * x)) * 0.5"),
    "a chain of temporaries": summing("part = tl.sum(x)\npart += tl.sum(x * x)\nsame = part\ntotal += same"),
    "a temporary from each branch": summing("if start > 16:\n    p = tl.sum(x)\nelse:\n    p = tl.sum(-x)\ntotal += p"),
    "a temporary used under a condition": summing("p = tl.sum(x)\nx = x * 2\nif start > 16:\n    total += p"),
    "a size that is None while its flag is off": summing(
        "if FLAG:\n    total += tl.sum(tl.load(x_ptr + start + tl.arange(0, WIDTH)))"
    ),
    "a total that exists only under its flag": """
    if FLAG:
        total = 0.0
    LOOP
        if FLAG and start > 16:
            total += tl.sum(x)
    if FLAG:
        tl.store(out_ptr, total)
    """,
    "a shape that a flag chooses": """
    if FLAG:
        lanes = tl.arange(0, WIDTH)
    else:
        lanes = tl.arange(0, BLOCK)
    total = 0.0
    for start in range(0, n, BLOCK):
        total += tl.sum(tl.load(x_ptr + start + lanes))
    """,
    "a tuple assignment": """
    total, squares, count = 0.0, 0.0, 0
    LOOP
        total, count, squares = total + tl.sum(x), count + 1, squares + tl.sum(x * x)
    tl.store(out_ptr, total + squares * count)
    """,
    "a cast to the total's own dtype": summing("total += tl.sum(x.to(tl.float32)).to(total.dtype)"),
    "the dtype argument": summing("total += tl.sum(x, dtype=tl.float32)"),
    "an operand from before the loop": "w = tl.load(x_ptr + tl.arange(0, BLOCK))\n" + summing("total += tl.sum(w[:])"),
    "a flag defined after the total": "total = 0.0\nON: tl.constexpr = FLAG\nLOOP\n    total += tl.sum(x)\n"
    "    if ON:\n        total += tl.sum(tl.load(x_ptr + tl.arange(0, WIDTH)))",
    "keyword arguments": summing("total += tl.sum(axis=0, input=x)"),
    "Python's max": summing("total = max(total, tl.max(x))", LOW, LOW),
    "a max by a conditional": summing("top = tl.max(x)\ntotal = top if top > total else total", LOW, LOW),
    "a scaled max": summing("total = tl.maximum(total, tl.max(tl.abs(x)) / 127.0)"),
    "a max by if": summing("top = tl.max(x)\nif top > total:  # a new best\n    total = top", LOW, LOW),
    "a max through another name": summing("new = tl.maximum(total, tl.max(x))\ntotal = new", LOW, LOW),
    "a max of a loaded start": summing("total = tl.maximum(total, tl.max(tl.abs(x)))", "tl.load(out_ptr)"),
    "a max that propagates NaN": summing(
        "top = tl.max(x, propagate_nan=tl.PropagateNan.ALL)\n"
        "total = tl.maximum(total, top, propagate_nan=tl.PropagateNan.ALL)",
        LOW,
        LOW,
    ),
    "a rescaled sum that starts at one": summing("total = total * 0.75 + tl.sum(x)", "1.0"),
    "a rescaled sum by fma": summing("decay = tl.sigmoid(start * 0.01)\ntotal = tl.fma(total, decay, tl.sum(x))"),
    "an addend under tl.where": summing("total += tl.where(start > 16, tl.sum(x), 0)"),
    "an update under tl.where": summing("total = tl.where(start > 16, total + tl.sum(x), total)"),
    "a new total that is kept under a condition": summing("new = total + tl.sum(x)\nif start > 16:\n    total = new"),
    "a condition that is only known later": summing(
        "new = total + tl.sum(x)\nx = x * 2\nkeep = tl.load(x_ptr + start) > 0\ntotal = tl.where(keep, new, total)"
    ),
    "a number as the condition": summing("total += tl.sum(x * x) if n - 2 else tl.sum(x)"),
    "a partial that is added twice": summing("p = tl.sum(x)\ntotal += p + p"),
    "a partial that is scaled under a flag": summing("p = tl.sum(x)\nif FLAG:\n    p = p * 0.5\ntotal += p"),
    "a reduction in brackets": summing("total += (tl.sum)(x)"),
    "an arm that is left empty": summing(
        "p = tl.sum(tl.exp(x))\nif start > 16:\n    total += p  # late\nelif FLAG:\n    total -= p\nelse:\n    x = x"
    ),
    "a body on the line of its if": summing("if start > 16: p = tl.sum(x); total += p + n"),
    "a pointer that is None in a loop that is not unrolled": """
    other = x_ptr if FLAG else None
    total = 0.0
    for k in tl.static_range(3 * FLAG):
        total += tl.sum(tl.load(other + k + tl.arange(0, WIDTH)).to(tl.float32))
    """,
    "an argmax with a tie": SEARCH.format(">", "start + lane"),
}


@pytest.mark.parametrize("special", ["0.5", "torch.nan"])
@pytest.mark.parametrize("name", REWRITTEN)
def test_rewritten(name, special, ascend):
    text = module(REWRITTEN[name], special)
    result = fix_source(text, select=RULES, unsafe_fixes=True)
    assert result.fixed and not result.remaining
    before, after = interpret(text), interpret(result.text)
    assert_same_outputs(before, after)
    if special == "0.5":
        assert after.reductions < before.reductions
        assert {compiled.status for compiled in ascend.compile(requests_for(result.text, after.launches))} == {"ok"}


TILE = (
    "rows = tl.arange(0, 4)\ntotal = tl.zeros((4,), tl.float32)\nLOOP\n"
    "    tile = tl.load(x_ptr + rows[:, None] + i[None, :])\n"
)
REFUSED = {
    Refusal.SHAPE: summing("total += tl.sum(elsewhere(x))"),
    Refusal.SHAPE_NOT_BEFORE_LOOP: "total = 0.0\nfor k in tl.static_range(3):\n"
    "    total += tl.sum(tl.load(x_ptr + tl.arange(0, BLOCK >> k)))",
    Refusal.DTYPE: "total = 0\nfor k in tl.static_range(3):\n    total += tl.sum(tl.load(x_ptr + tl.arange(0, BLOCK)))",
    Refusal.CAST: summing("total += tl.sum(x).to(tl.float16)"),
    Refusal.UNDEFINED: "if FLAG:\n    total = 0.0\nLOOP\n    if WIDTH > 2:\n        total += tl.sum(x)",
    Refusal.NAN_MIXED: summing("total = tl.maximum(total, tl.max(x), propagate_nan=tl.PropagateNan.ALL)", LOW, LOW),
    Refusal.NAN_FORGETS: summing("top = tl.max(x)\ntotal = tl.where(total > top, total, top)", LOW, LOW),
    Refusal.INTEGERS: summing("total += tl.sum(x.to(tl.int32))"),
    Refusal.SLOW_LANES: summing("total += tl.sum(x > 0)", "tl.zeros((), tl.int64)"),
    Refusal.ARGUMENT: "total = 0.0\nfor k in tl.static_range(2):\n"
    "    total += tl.sum(tl.sum(tl.load(x_ptr + tl.arange(0, 8)[:, None] + tl.arange(0, 4)[None, :]), k))",
    Refusal.LEADING_AXIS: TILE.replace("(4,)", "(BLOCK, 4)") + "    total += tl.sum(tile[:, :, None] + rows, 0)",
    Refusal.MASK: TILE + "    total = tl.where(rows < start, total + tl.sum(tile, 1) / n, total)",
    Refusal.TANGLED: summing(
        "p = 0.0\nif start > 16:\n    p = tl.sum(tl.load(x_ptr + i))\ntotal += tl.where(tl.load(x_ptr) > 0, p, 0.0)"
    ),
    Refusal.EFFECT: summing("total += tl.sum(tl.atomic_add(x_ptr + i, 1.0))"),
    Refusal.DANGLING: summing("total += tl.sum(x); \\\n"),
    Refusal.FACTOR: TILE + "    total = total * tl.sigmoid(tl.load(x_ptr + rows)) + tl.sum(tile)",
    Refusal.INFINITE_FACTOR: summing("total = total * tl.exp(tl.load(x_ptr + start)) + tl.sum(x)"),
    Refusal.TEMPORARY: summing("p = tl.sum(x)\ntotal += p\ntl.store(out_ptr + i, x.to(p.dtype))"),
    Refusal.INDEX_ORDER: SEARCH.format(">", "(n - start) + lane"),
    Refusal.TIE_BREAK: SEARCH.format(">=", "start + lane"),
    Refusal.NOT_REPEATABLE: SEARCH.format(">", "start + lane")
    + "    tl.store(x_ptr + i, x + 1)\n    tl.store(out_ptr, index)",
}


PLAIN = module(summing("total = tl.maximum(total, tl.max(x))", "0.0"))
REFUSED_MODULES = {refusal: module(body) for refusal, body in REFUSED.items()} | {
    Refusal.HELPER: module(summing("total += norm(x)")) + "\n@triton.jit\ndef norm(x):\n    return tl.sum(x * x)\n",
    Refusal.CALLERS: PLAIN.replace("kernel[(1,)](", 'globals()["kernel"]('),
    Refusal.SHADOWED: PLAIN + "\nfloat = torch.float32\n",
    Refusal.NO_LANGUAGE: PLAIN.replace("tl.", "")
    .replace("@triton.", "@")
    .replace(
        IMPORTS, "from triton import jit\nfrom triton.language import arange, constexpr, load, max, maximum, store\n"
    ),
}


@pytest.mark.parametrize("refusal", Refusal, ids=lambda refusal: refusal.name)
def test_refused_with_its_reason(refusal):
    text = REFUSED_MODULES[refusal]
    result = fix_source(text, select=RULES, unsafe_fixes=True)
    assert result.text == text
    assert {(finding.fix, REASONS[refusal] in finding.message) for finding in result.remaining} == {(None, True)}


QUIET = {
    "one trip, by its bounds": "total = 0.0\nfor start in range(0, BLOCK, BLOCK):\n"
    "    total += tl.sum(tl.load(x_ptr + tl.arange(0, BLOCK)))",
    "one trip, by its launch": "total = 0.0\nfor start in range(0, 16, BLOCK):\n"
    "    total += tl.sum(tl.load(x_ptr + tl.arange(0, BLOCK)))",
    "the reduction follows an inner loop": "total = 0.0\nfor row in range(n):\n    "
    "acc = tl.zeros((BLOCK,), tl.float32)\n    LOOP\n        acc += x\n    total += tl.sum(acc)",
    "the total is passed to a function": summing("total += tl.sum(x)\ntl.device_print('total', total)"),
    "the total is added twice": summing("total = total + total + tl.sum(x)"),
    "the scale is loaded in the loop": summing("total += tl.load(out_ptr) * tl.sum(x)"),
    "a max under a scale that may be negative": summing("total = tl.maximum(total, tl.max(x) * n)"),
    "the total divides the sum": summing("total += n / tl.sum(x)"),
    "an older total is restored": summing("old = total\ntotal += tl.sum(x)\ntotal = old + 1"),
    "the comparison is used again": summing(
        "top = tl.max(x)\nb = top > total\ntotal = tl.where(b, top, total)\ntl.store(x_ptr, b)"
    ),
    "the selection takes another value": summing("top = tl.max(x)\ntotal = tl.where(top > total, top + 1, total)"),
    "the loop may return": summing("if FLAG:\n    return\ntotal += tl.sum(x)"),
}


@pytest.mark.parametrize("name", QUIET)
def test_quiet(name):
    assert lint_source(module(QUIET[name]), select=RULES) == []


def test_the_plain_case_reads_as_written_by_hand():
    assert fix_source(SAFE).text == FIXED


def test_rescaled_sums_and_argmax_are_off_by_default():
    for name in ("a rescaled sum that starts at one", "an argmax with a tie"):
        assert lint_source(module(REWRITTEN[name])) == []


def test_lanes_are_shared_however_the_axis_is_spelled():
    fixed = fix_source(module(summing("total += tl.sum(x)\ntotal += tl.sum(x * x, axis=-1)"))).text
    assert fixed.count("tl.zeros") == 1


def test_a_number_is_never_negated_with_not():
    """Compiled, `not` works bit by bit. The interpreter cannot show that."""
    fixed = fix_source(module(REWRITTEN["a number as the condition"]), unsafe_fixes=True).text
    assert "if n - 2:" in fixed and "total_acc += x\n" in fixed and "not " not in fixed
