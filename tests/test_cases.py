"""Whole kernels with launchers. A case's docstring starts with what plain `--fix` must do.

fix     flagged and rewritten; it then runs at most `reductions: N` reductions
safe    either flagged or not, either rewritten or not
report  flagged, and left alone because it would overflow the UB
clean   not flagged
"""

import re
from pathlib import Path

import pytest
from support import assert_same_outputs, interpret, requests_for

from ascend_reduce_lint import fix_source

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
