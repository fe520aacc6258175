"""Each rule's page is complete, and its examples do what it says."""

import re

import pytest
from support import IMPORTS, assert_same_outputs, interpret, requests_for

from ascend_reduce_lint import fix_source, lint_source
from ascend_reduce_lint.lints.catalog import RULES, page_of

RUN = """

def run():
    x, out = -1 - torch.rand(100) / 50, torch.zeros(1)
    kernel[(1,)](x, out, 100, BLOCK=16)
    return [out]
"""


def data():
    import torch

    return -1 - torch.rand(100, generator=torch.manual_seed(0)) / 50


def examples(code):
    found = re.findall(r"## (?:Before|After)\n\n```python\n(.*?)```", page_of(code), re.DOTALL)
    return [f"{IMPORTS}\n\n{text}{RUN if 'BLOCK' in text else RUN.replace(', BLOCK=16', '')}" for text in found]


@pytest.mark.parametrize("code", RULES)
def test_the_page_has_every_section(code, cli):
    page = cli("rule", code).stdout
    assert page.startswith(f"# {code}: {RULES[code].name}\n")
    assert re.findall(r"(?m)^## (.*)", page)[:5] == ["What it does", "Why", "Before", "After", "When there is no fix"]


@pytest.mark.parametrize("code", RULES)
def test_the_examples(code, ascend):
    before, after = examples(code)
    assert [finding.code for finding in lint_source(before, select=[code])] == [code]
    assert lint_source(after, select=[code]) == []
    old, new = interpret(before), interpret(after)
    assert [compiled.status for compiled in ascend.compile(requests_for(after, new.launches))] == ["ok"]
    if RULES[code].fixes:
        assert fix_source(before, select=[code]).text == after
    if code in ("ARL101", "ARL102"):
        assert old.outputs[0] == 0 and new.outputs[0] < -1
    elif code == "ARL103":
        exact = data().double().sum()
        assert 10 * abs(new.outputs[0] - exact) < abs(old.outputs[0] - exact)
    elif code == "ARL104":
        assert old.outputs[0].isnan() and 1 < new.outputs[0] < 2
    else:
        assert_same_outputs(old, new)
