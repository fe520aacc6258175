"""The rules. Each is a page in `rules/`, whose head declares it, and a module here that is named after it.

The pages are read so that a run which meets no kernel need not import the analysis.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

_HEAD = re.compile(r"# (\w+): ([\w-]+)\s+(.+)\.\s+Default: (on|off)\. Fix: (yes|no)\.")


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    fixes: bool
    default: bool

    @property
    def module(self) -> str:
        return f"{__package__}.{self.name.replace('-', '_')}"


def data_folder(name: str) -> str:
    """`rules` or `reference_kernels`: inside the package in a wheel, beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    installed = os.path.join(package, name)
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), name)


def page_of(code: str) -> str:
    with open(os.path.join(data_folder("rules"), f"{code}.md"), encoding="utf-8") as page:
        return page.read()


def _declared(code: str) -> Rule:
    head = _HEAD.match(page_of(code))
    assert head, f"the page of {code} does not start with its name, summary and defaults"
    return Rule(head[1], head[2], head[3], head[5] == "yes", head[4] == "on")


RULES = {name[:-3]: _declared(name[:-3]) for name in sorted(os.listdir(data_folder("rules"))) if name.endswith(".md")}
