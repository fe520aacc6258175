"""Whole kernels with launchers. A case's docstring starts with what plain `--fix` must do.

fix      flagged and rewritten; it then runs at most `reductions: N` reductions
unsafe   flagged, with a fix that is held back because it may not fit the UB
refused  flagged, with no fix
clean    not flagged

A line `rules: all` turns on ARL004 and ARL005. A line `sweep: NAME SIZE...` has sizes at which the rewrite must compile
if the original does.
"""

import re
from pathlib import Path

import pytest
from support import assert_same_outputs, interpret, launched, requests_for

from ascend_reduce_lint import fix_source
from ascend_reduce_lint.toolchain.compiler import Signature

CASES = sorted(Path(__file__).with_name("cases").glob("*.py"))


def rules_for(text):
    return ["ARL001", "ARL002", "ARL003", *["ARL004", "ARL005"] * ("\nrules: all" in text)]


def outcome_of(result):
    if result.fixed or not result.found:
        return "fix" if result.fixed else "clean"
    return "unsafe" if any(finding.fix for finding in result.found) else "refused"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case, ascend):
    text = case.read_text(encoding="utf-8")
    result = fix_source(text, select=rules_for(text))
    assert outcome_of(result) == re.match(r'"""expect: (\w+)', text)[1]
    if not result.fixed:
        assert result.text == text
        return
    before, after = interpret(text), interpret(result.text)
    assert_same_outputs(before, after)
    assert after.reductions < before.reductions or "\nfalls back" in text
    if limit := re.search(r"^reductions: (\d+)", text, re.MULTILINE):
        assert after.reductions <= int(limit[1])
    assert {compiled.status for compiled in ascend.compile(requests_for(result.text, after.launches[:3]))} == {"ok"}
    assert set(re.findall(r"#.*\S", text)) <= set(re.findall(r"#.*\S", result.text))
    assert fix_source(result.text, select=rules_for(text)).text == result.text
    if sweep := re.search(r"^sweep: (\w+) (.+)", text, re.MULTILINE):
        name, signature = before.launches[0]
        sizes = [{sweep[1]: int(size)} for size in sweep[2].split()[::2]]
        launches = [(name, signature._replace(constants=signature.constants | size)) for size in sizes]
        old, new = (ascend.compile(requests_for(each, launches)) for each in (text, result.text))
        assert {after.status for before, after in zip(old, new, strict=True) if before.status == "ok"} == {"ok"}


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
def test_the_largest_safe_fix_at_full_width_fits(update, target, chip, ascend):
    body = (
        f"a = 0.0\nb = 0.0\nLOOP\n    {update}\n    tl.store(out_ptr + start // BLOCK, 1.0)\ntl.store(out_ptr, a + b)"
    )
    results = {size: fix_source(launched(size, body), target=target) for size in range(2048, 40_000, 1024)}
    safe = [size for size, result in results.items() if result.fixed]
    assert 4096 <= safe[-1] < 32768 and "STEP" not in results[safe[-1]].text
    for size in (safe[-1], max(size for size in safe if size.bit_count() == 1)):
        signatures = (
            Signature({"x_ptr": f"*{t}", "out_ptr": "*fp32", "n": "i32"}, {"BLOCK": size}) for t in ("fp32", "bf16")
        )
        requests = requests_for(results[size].text, [("kernel", signature) for signature in signatures], chip)
        assert {compiled.status for compiled in ascend.compile(requests)} == {"ok"}, size
