"""ARL005's rarer forms, ARL006, sums that feed an atomic, and Ascend's own functions."""

import ast

import pytest
from support import assert_same_outputs, interpret, kernel, launched, requests_for

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.engine.linter import Lint
from ascend_reduce_lint.engine.settings import Settings
from ascend_reduce_lint.ir.symbolic import number
from ascend_reduce_lint.toolchain.compiler import Signature

LOW = '-float("inf")'
ALL = "propagate_nan=tl.PropagateNan.ALL"
ELEMENT = "tl.extra.cann.extension.get_element"
RUN = """
def run():
    results = []
    for seed in range(6):
        x, out = torch.randint(-9, 3, (100,)).float(), torch.zeros(2)
        x[40] = float("nan") if seed > {last_number} else x[40]
        kernel[(1,)](x, out, 100 - 17 * (seed % 3), BLOCK=16)
        results.append(out)
    return results
"""


def search(top, update="best = tl.where(top > best, top, best)", index="index", start=LOW):
    body = f"best = {start}\n{index} = 0\nLOOP {LOW}\n    lane = tl.argmax(x, 0)\n    top = {top}\n"
    body += f"    {index} = tl.where(top > best, start + lane, {index})\n    {update}\n"
    return kernel(f"{body}tl.store(out_ptr, {index})\ntl.store(out_ptr + 1, best)", after=RUN.format(last_number=2))


def lazily(test="top > best", more="pass"):
    """The index is only looked for in a block that wins."""
    body = f"best = {LOW}\nindex = 0\nLOOP {LOW}\n    top = tl.max(x, 0)\n    if {test}:\n        best = top\n"
    body += f"        index = start + tl.argmax(x, 0)\n        {more}\n"
    return kernel(f"{body}tl.store(out_ptr, index)\ntl.store(out_ptr + 1, best)", after=RUN.format(last_number=2))


@pytest.mark.parametrize(
    "text",
    [lazily("top >= best"), lazily("top > 0"), lazily(more="tl.store(out_ptr, top)")],
)
def test_a_lazy_search_that_does_more_stays(text):
    assert not fix_source(text, select=["ARL005"], unsafe_fixes=True).fixed


def compiles(text, launches, ascend):
    return {compiled.status for compiled in ascend.compile(requests_for(text, launches))} == {"ok"}


@pytest.mark.parametrize(
    "text",
    [
        search("tl.max(x)"),
        search(f"tl.max(x, 0, {ALL})"),
        search("tl.max(x, 0)", f"best = tl.maximum(best, top, {ALL})"),
        search("tl.max(x, 0)", f"best = tl.maximum(best, top, {ALL})", start="tl.load(x_ptr + 40)"),
        search(f"{ELEMENT}(x, (lane,))"),
        search(f"{ELEMENT}(x, [lane.to(tl.int64)])", "best = tl.maximum(best, top)"),
        search("x.max()", index="position_of_the_best_token"),
        lazily(),
    ],
)
def test_a_search_keeps_its_results(text, ascend):
    result = fix_source(text, select=["ARL005"])
    assert result.fixed and not result.remaining
    assert max(map(len, result.text.splitlines())) < 120
    before, after = interpret(text), interpret(result.text)
    assert_same_outputs(before, after)
    assert compiles(result.text, after.launches, ascend)


@pytest.mark.parametrize("top", [f"{ELEMENT}(x, (0,))", f"{ELEMENT}(x * 2, (lane,))", f"{ELEMENT}(x, (lane + 1,))"])
def test_another_element_is_no_search(top):
    assert lint_source(search(top), select=["ARL005"]) == []


def lanes(update, start=f"tl.full((BLOCK,), {LOW}, tl.float32)", result="tl.max(acc)"):
    # The interpreter's tl.maximum propagates NaN, unlike compiled code.
    return kernel(
        f"acc = {start}\nLOOP {LOW}\n    {update}\ntl.store(out_ptr, {result})", after=RUN.format(last_number=9)
    )


@pytest.mark.parametrize(
    "text",
    [
        lanes("acc = tl.maximum(x, acc)"),
        lanes("acc = tl.minimum(acc, -x)  # kept", "tl.zeros((BLOCK,), tl.float32)", "tl.sum(acc)"),
        lanes("acc = tl.maximum(\n        acc,\n        x\n        * 2,\n    )").replace("\n", "\r\n"),
        lanes("if start > 0:\n        acc = tl.maximum(y=x, x=acc)"),
        lanes("new = tl.maximum(acc, x)\n    tl.store(out_ptr + 1, tl.sum(new))\n    acc = new"),
    ],
)
def test_a_selection_replaces_a_lane_maximum(text, ascend):
    result = fix_source(text, select=["ARL006"])
    assert result.fixed and not result.remaining and "imum" not in result.text
    assert ("# kept" in text) == ("# kept" in result.text)
    before, after = interpret(text), interpret(result.text)
    assert_same_outputs(before, after)
    assert compiles(result.text, after.launches, ascend)


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
@pytest.mark.parametrize("size", [1024, 4096, 8192])
def test_a_selection_takes_less_room(dtype, size, ascend):
    text = lanes("acc = tl.maximum(acc, x)")
    launches = [("kernel", Signature({"x_ptr": f"*{dtype}", "out_ptr": "*fp32", "n": "i32"}, {"BLOCK": size}))]
    texts = (text, fix_source(text, select=["ARL006"]).text)
    old, new = ascend.compile([request for each in texts for request in requests_for(each, launches)])
    assert new.status == "ok" and new.ub_bytes < old.ub_bytes


@pytest.mark.parametrize(
    "text",
    [
        lanes("acc = tl.maximum(acc, x)", "tl.load(x_ptr + tl.arange(0, BLOCK)).to(tl.float32)"),
        lanes("acc = tl.maximum(acc, x).to(tl.bfloat16)", f"tl.full((BLOCK,), {LOW}, tl.bfloat16)"),
        lanes("if start > 0:\n        acc = tl.maximum(acc, x)\n    else:\n        acc = x"),
        lanes("acc = tl.maximum(acc,  # why\n        x)"),
    ],
)
def test_a_lane_maximum_that_has_to_stay(text):
    (finding,) = lint_source(text, select=["ARL006"])
    assert finding.fix is None and "no fix" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        lanes(f"acc = tl.maximum(acc, x, {ALL})"),
        lanes("acc = tl.maximum(acc, x.to(tl.int32))", "tl.zeros((BLOCK,), tl.int32)"),
        lanes("acc = tl.maximum(acc, tl.max(x[:, None] * x[None, :], 1) * 0.5)"),
        lanes("acc = tl.maximum(acc, x)  # noqa: ARL006"),
    ],
)
def test_a_maximum_that_is_cheap_or_silenced(text):
    assert lint_source(text, select=["ARL006"]) == []


def test_a_selection_waits_for_the_kernels_other_fix():
    text = lanes("acc = tl.maximum(acc, x)\n    total += tl.sum(x.to(tl.float32))", result="tl.max(acc) + total")
    result = fix_source(text.replace("    acc = tl.full", "    total = 0.0\n    acc = tl.full"), select=["ARL00"])
    assert [finding.code for finding in result.fixed] == ["ARL001", "ARL006"] and not result.remaining


@pytest.mark.parametrize(
    ("statement", "flagged"),
    [
        ("tl.atomic_add(out_ptr, tl.sum(x))", True),
        ("part = tl.sum(x * x) / n\n    tl.atomic_add(out_ptr + tl.program_id(0), part.to(tl.float64))", True),
        ("tl.atomic_add(out_ptr + start, tl.sum(x))", False),
        ("tl.atomic_add(out_ptr, tl.sum(x))\n    out_ptr += 1", False),
        ("tl.atomic_add(out_ptr, tl.sum(x), mask=start > 0)", False),
        ("tl.atomic_add(out_ptr, tl.sqrt(tl.sum(x)))", False),
        ("tl.store(x_ptr + start, tl.atomic_add(out_ptr, tl.sum(x)))", False),
        ("part = tl.sum(x)\n    tl.atomic_add(out_ptr, part)\n    tl.store(x_ptr + i, x / part)", False),
    ],
)
def test_a_sum_that_is_added_to_one_address(statement, flagged):
    found = lint_source(kernel(f"LOOP\n    {statement}"))
    assert [(finding.code, finding.fix) for finding in found] == [("ARL001", None)] * flagged


@pytest.mark.parametrize(
    ("header", "prefix"),
    [
        ("", "tl."),  # 3.2.0
        ("", "tl.extra.cann.extension."),
        ("import triton.language.extra.cann.extension as al\n", "al."),
        ("from triton.language.extra.cann.extension import extract_slice, get_element, insert_slice\n", ""),
        ("", None),  # as methods
    ],
)
def test_ascends_own_functions_have_shapes(header, prefix):
    def call(name, rest):
        return f"x.{name}({rest})" if prefix is None else f"{prefix}{name}(x, {rest})"

    body = f"""
        x = tl.zeros((4, 32), tl.float16)
        part = {call("extract_slice", "offsets=(0, n), sizes=(4, 8), strides=(1, 1)")}
        whole = {call("insert_slice", "part, [0, 8], [4, 8], [1, 1]")}
        one = {call("get_element", "(0, n)")}
    """
    program = Lint(header + kernel(body), None, Settings()).program
    trace = program.trace(next(iter(program.kernels)))
    named = {value.name: value for value in trace.values if isinstance(value.node, ast.Name)}
    assert {name: [*map(number, value.shape)] for name, value in named.items()} == {
        "x": [4, 32],
        "part": [4, 8],
        "whole": [4, 32],
        "one": [],
    }
    assert {value.dtype.known.name for value in named.values()} == {"float16"}


@pytest.mark.parametrize("outer", ["", "for row in range(tl.program_id(0), n, 2):"])
def test_the_largest_safe_search_fits(outer, ascend):
    body = """
    best = -float("inf")
    index = 0
    LOOP -float("inf")
        top, lane = tl.max(x.to(tl.float32), 0, return_indices=True)
        index = tl.where(top > best, start + lane, index)
        best = tl.maximum(best, top)
    tl.store(out_ptr, index)
    """
    results = {size: fix_source(launched(size, outer + body), select=["ARL005"]) for size in range(2048, 12288, 256)}
    size = max(size for size, result in results.items() if result.fixed)
    signatures = [Signature({"x_ptr": t, "out_ptr": "*i32", "n": "i32"}, {"BLOCK": size}) for t in ("*fp32", "*bf16")]
    compiled = ascend.compile(requests_for(results[size].text, [("kernel", each) for each in signatures]))
    assert size >= 4096 and {each.status for each in compiled} == {"ok"}


def test_a_maximum_that_propagates_nan_by_true(ascend):
    body = f"best = {LOW}\nLOOP {LOW}\n    best = tl.maximum(best, tl.max(x, 0, propagate_nan=True), {ALL})\n"
    text = kernel(f"{body}tl.store(out_ptr, best)", after=RUN.format(last_number=2))
    result = fix_source(text, select=["ARL002"])
    after = interpret(result.text)
    assert result.fixed and compiles(result.text, after.launches, ascend)
    assert_same_outputs(interpret(text), after)
