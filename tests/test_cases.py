"""Whole kernels with launchers. A case's docstring starts with what plain `--fix` must do.

fix     flagged and rewritten; it then runs at most `reductions: N` reductions
safe    either flagged or not, either rewritten or not
report  flagged, and left alone because it would overflow the UB
clean   not flagged
"""

import re
from pathlib import Path

import pytest
from support import assert_same_outputs, interpret, launched, requests_for

from ascend_reduce_lint import fix_source
from ascend_reduce_lint.toolchain.compiler import Signature

CASES = sorted(Path(__file__).with_name("cases").glob("*.py"))
RULES = ["ARL001", "ARL002", "ARL003"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case, ascend):
    text = case.read_text(encoding="utf-8")
    expected = re.match(r'"""expect: (\w+)', text)[1]
    result = fix_source(text, select=RULES)
    if expected != "safe":
        assert (bool(result.found), bool(result.fixed)) == (expected != "clean", expected == "fix")
    if not result.fixed:
        assert result.text == text
        return
    before, after = interpret(text), interpret(result.text)
    assert_same_outputs(before, after)
    assert after.reductions < before.reductions
    if limit := re.search(r"^reductions: (\d+)", text, re.MULTILINE):
        assert after.reductions <= int(limit[1])
    assert {compiled.status for compiled in ascend.compile(requests_for(result.text, after.launches))} == {"ok"}
    assert set(re.findall(r"#.*\S", text)) <= set(re.findall(r"#.*\S", result.text))
    assert fix_source(result.text, select=RULES).text == result.text


@pytest.mark.parametrize(("target", "chip"), [("910B", "Ascend910B3"), ("950", "Ascend950PR_9579")])
@pytest.mark.parametrize(
    "update",
    [
        "a += tl.sum(x)",
        "a += tl.sum(x); b += tl.sum(x * x)",
        "a = tl.maximum(a, tl.max(x))",
        "a = tl.maximum(a, tl.max(x)); b += tl.sum(tl.exp(x.to(tl.float32)))",
    ],
)
def test_the_largest_safe_fix_fits(update, target, chip, ascend):
    body = f"a = 0.0\nb = 0.0\nLOOP\n    {update}\ntl.store(out_ptr, a + b)"
    results = {size: fix_source(launched(size, body), target=target) for size in range(2048, 40_000, 1024)}
    safe = [size for size, result in results.items() if result.fixed]
    for size in (safe[-1], max(size for size in safe if size.bit_count() == 1)):
        signatures = (
            Signature({"x_ptr": f"*{t}", "out_ptr": "*fp32", "n": "i32"}, {"BLOCK": size}) for t in ("fp32", "bf16")
        )
        requests = requests_for(results[size].text, [("kernel", signature) for signature in signatures], chip)
        assert {compiled.status for compiled in ascend.compile(requests)} == {"ok"}, size
