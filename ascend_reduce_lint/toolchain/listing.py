"""The compiler's final instructions, read from MLIR's generic form into a tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

_OPERATION = re.compile(r'(?:(%\w+)(?::(\d+))? = )?"([\w.]+)"\(([^)]*)\)(.*)')
_VALUE = re.compile(r"%[\w#]+")
_MAP = re.compile(r"^(#map\d*) = (.+)", re.MULTILINE)


@dataclass
class Region:
    arguments: list[str] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)


@dataclass(eq=False)
class Instruction:
    name: str  # without the "hivm.hir." of the chip's own
    results: list[str]
    operands: list[str]
    text: str  # its attributes and types
    regions: list[Region] = field(default_factory=list)

    @property
    def result_type(self) -> str:
        return self.text.rpartition(" -> ")[2]

    @property
    def is_unlikely(self) -> bool:
        """The compiler marks the branch that pads a ragged tile."""
        return "unlikely_condition" in self.text

    def word(self, attribute: str) -> str:
        """The value of `attribute = 5 : i64`, `attribute = "name"` or `attribute = #hivm.pipe<PIPE_V>`."""
        return _attribute(self.text, attribute, r'(?:#[\w.]+<|")?([^\s,>}"]+)')

    def numbers(self, attribute: str) -> list[int]:
        """The value of `attribute = array<i64: 1, 2>`."""
        return [int(item) for item in _attribute(self.text, attribute, r"array<\w+: ([^>]+)").split(",") if item]

    def nested(self) -> Iterator[Instruction]:
        for region in self.regions:
            for inner in region.body:
                yield inner
                yield from inner.nested()


@lru_cache(maxsize=4096)
def _attribute(text: str, name: str, value: str) -> str:
    match = re.search(rf"\b{name} = {value}", text)
    return match[1] if match else ""


@lru_cache(maxsize=8)
def parse(listing: str) -> Instruction:
    """A root that holds the module. Lines that are not part of it are passed over."""
    maps = dict(_MAP.findall(listing))
    stack = [Instruction("", [], [], "", [Region()])]
    for line in map(str.strip, listing.splitlines()):
        if match := _OPERATION.fullmatch(line):
            result, count, name, operands, text = match.groups()
            results = [f"{result}#{place}" for place in range(int(count))] if count else [result] if result else []
            text = re.sub(r"#map\d*", lambda alias: maps[alias[0]], text)
            instruction = Instruction(name.removeprefix("hivm.hir."), results, _VALUE.findall(operands), text)
            stack[-1].regions[-1].body.append(instruction)
            if line.endswith("({"):
                instruction.regions.append(Region())
                stack.append(instruction)
        elif line.startswith("^bb0("):
            stack[-1].regions[-1].arguments = _VALUE.findall(line)
        elif line == "}, {":
            stack[-1].regions.append(Region())
        elif line.startswith("})") and len(stack) > 1:
            stack.pop().text += line
    return stack[0]
