"""Loops whose step must not be capped, beyond those that `cases/` and the random strips have."""

import pytest
from support import assert_same_outputs, interpret, kernel

from ascend_reduce_lint import fix_source

LAUNCH = "\ndef launch(x, out, n, block):\n    kernel[(1,)](x, out, n, BLOCK=block)\n"


def module(before="", inside="pass", after="pass"):
    body = f"{before}\ntotal = 0.0\nLOOP\n    {inside}\n    total += tl.sum(x)\n{after}\ntl.store(out_ptr, total)"
    return kernel(body, after=LAUNCH)


def counting(dtype, result="tl.sum(own)"):
    return module(f"own = tl.zeros((BLOCK,), {dtype})", f"own += (x > 0).to({dtype})", f"tl.store(x_ptr, {result})")


def nested(trips, inside="pass"):
    return module(inside=f"for row in range({trips}):\n        {inside}\n        total += tl.sum(x * row)")


ROWS = "x_ptr + tl.arange(0, 2)[:, None] * 5 + i[None, :]"
UNMASKED = module().replace(", mask=i < n, other=0.0", "")
KEEPS_BLOCK = {
    "narrow lanes of the author's": counting("tl.int8"),
    "lanes of an open dtype": counting("x_ptr.dtype.element_ty"),
    "lanes that are widened as they are summed": counting("tl.int32", "tl.sum(own, dtype=tl.int64)"),
    "lanes that are stored": counting("tl.int32").replace("(x_ptr, tl.sum(own))", "(x_ptr + tl.arange(0, BLOCK), own)"),
    "lanes that start at one": counting("tl.int32").replace("tl.zeros((BLOCK,),", "tl.full((BLOCK,), 1,"),
    "rows that may overlap": module(inside=f"tl.store({ROWS}, tl.load({ROWS}) * 2)"),
    "a store that a later trip loads": module(inside="tl.store(x_ptr + i + 1, x, mask=i < n)"),
    "an atomic whose result is read": module(inside="x += tl.atomic_add(out_ptr + i % 7, x, mask=i < n)"),
    "an inner loop that runs by the trip": nested("start // 64"),
    "an inner loop that stores": nested("3", "tl.store(out_ptr + row + i, x, mask=i < n)"),
    "an atomic that is read back": module(inside="tl.atomic_add(x_ptr + i, x, mask=i < n)"),
    "a scatter": module(inside="tl.store(out_ptr + i % 7, x, mask=i < n)"),
    "an atomic in a bound": UNMASKED.replace("range(0, n", "range(tl.atomic_add(out_ptr, 1), n"),
    "a promise of alignment": module(inside="x += tl.load(x_ptr + tl.multiple_of(i, 8192), mask=i < n)"),
    "a position that is read afterwards": module("done = 0", "done += BLOCK", "tl.store(x_ptr, done)"),
    "the number of lanes as data": module(inside="x = x / x.shape[0]"),
}


def test_the_plain_forms_of_these_are_capped():
    writing = (module(inside=f"tl.{write} + i, x + 1, mask=i < n)") for write in ("store(x_ptr", "atomic_add(out_ptr"))
    for text in (module(), counting("tl.int32"), UNMASKED, nested("3"), *writing):
        assert "STEP" in fix_source(text).text


@pytest.mark.parametrize("name", KEEPS_BLOCK)
def test_the_block_means_something(name):
    result = fix_source(KEEPS_BLOCK[name], select=["ARL001"])
    sums = KEEPS_BLOCK[name].count("total += tl.sum")
    assert not result.fixed and [finding.fix.safe for finding in result.remaining] == [False] * sums


def test_a_narrow_bound_is_rounded_up_without_wrapping():
    run = """
def run():
    out = torch.tensor([30000.0])
    launch(torch.ones(40000), out, torch.tensor([30000], dtype=torch.int16), int("6144"))
    return [out]
"""
    text = UNMASKED.replace("range(0, n,", "range(0, tl.load(n),") + run
    result = fix_source(text)
    assert "STEP" in result.text and interpret(text).outputs[0] == 5 * 6144
    assert_same_outputs(interpret(text), interpret(result.text))


@pytest.mark.parametrize(("text", "block", "step"), [(module(), 14336, 4096), (UNMASKED, 14336, 2048)])
def test_the_step_of_a_literal_block_is_a_number(text, block, step):
    literal = text.replace("n, BLOCK):", f"n, {block}):").replace("(0, BLOCK)", f"(0, {block})")
    assert f"STEP: tl.constexpr = {step} if PER_LANE else {block}\n" in fix_source(literal).text
    assert f"STEP: tl.constexpr = {step}\n" in fix_source(literal.replace("sum(x)", "sum(x.to(tl.float32))")).text


def test_a_line_of_the_authors_that_looks_like_a_step_stays():
    fixed = fix_source(module(own := "scale = 5 if 8 > 4 else 8")).text
    assert "STEP" in fixed and own in fixed
