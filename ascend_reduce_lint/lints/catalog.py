"""The rules, and where their pages are."""

from __future__ import annotations

import os
from typing import NamedTuple


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    fixes: bool = True
    default: bool = True


RULES = {
    rule.code: rule
    for rule in (
        Rule("ARL001", "sum-in-loop", "A sum in a loop only feeds an accumulator"),
        Rule("ARL002", "extremum-in-loop", "A max or min in a loop only feeds an accumulator"),
        Rule("ARL003", "reduce-in-loop", "A product, xor, or, or and in a loop only feeds an accumulator"),
        Rule("ARL004", "rescaled-sum-in-loop", "A sum in a loop only feeds a rescaled accumulator", default=False),
        Rule("ARL005", "argmax-in-loop", "A running argmax or argmin reduces in every iteration", default=False),
        Rule("ARL101", "padding-not-identity", "Masked-off lanes change a reduction's result", fixes=False),
        Rule("ARL102", "accumulator-not-identity", "A lane accumulator's start corrupts its result", fixes=False),
        Rule("ARL201", "ub-overflow", "The kernel's tiles cannot fit the unified buffer", fixes=False),
    )
}


def data_folder(name: str) -> str:
    """`rules` or `reference_kernels`: inside the package in a wheel, beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    installed = os.path.join(package, name)
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), name)


def page_of(code: str) -> str:
    with open(os.path.join(data_folder("rules"), f"{code}.md"), encoding="utf-8") as page:
        return page.read()
