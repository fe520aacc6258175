"""Running the suite, and what comes of it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ascend_reduce_lint.bench import inputs, measuring
from ascend_reduce_lint.bench.measuring import Cell, Check
from ascend_reduce_lint.bench.suite import Reference
from ascend_reduce_lint.toolchain.compiler import Compiler
from ascend_reduce_lint.toolchain.devices import TimingFailed, is_slower
from ascend_reduce_lint.toolchain.instructions import Compiled, compiled_json

COMPILE_BLOCK = inputs.BLOCKS[-1]


class Result(NamedTuple):
    name: str
    rules: list[str]
    checks: list[Check]
    compiled: list[Compiled]  # before and after, or nothing without the compiler
    cells: list[Cell]
    timing_failure: str | None

    @property
    def faults(self) -> list[str]:
        found = [] if self.rules else ["`--fix` left it unchanged"]
        for check in (check for check in self.checks if not check.passed):
            errors = f"error {check.error_before:.1e} before and {check.error_after:.1e} after"
            found.append(f"{check.case}, {check.dtype}: {check.failure or errors}")
        if self.compiled and self.compiled[0].status == "ok" and self.compiled[1].status != "ok":
            found.append(f"the rewrite does not compile for Ascend: {self.compiled[1].detail}")
        return found

    @property
    def slower(self) -> bool:
        return any(is_slower(cell.before, cell.after) for cell in self.cells)

    def errors(self) -> tuple[float, float]:
        def worst(errors: list[float]) -> float:
            return math.inf if any(map(math.isnan, errors)) else max(errors)

        return worst([c.error_before for c in self.checks]), worst([c.error_after for c in self.checks])

    def best_blocks(self) -> Iterator[tuple[Cell, Cell]]:
        """For each shape, the original's fastest cell and the rewrite's."""
        for shape in dict.fromkeys(cell[:2] for cell in self.cells):
            own = [cell for cell in self.cells if cell[:2] == shape]
            yield min(own, key=lambda cell: cell.before.median), min(own, key=lambda cell: cell.after.median)

    def as_json(self) -> dict[str, Any]:
        def finite(error: float) -> float | None:
            return error if math.isfinite(error) else None

        times = ("before", "after", "torch")
        return {
            "name": self.name,
            "rules": self.rules,
            "equivalent": not self.faults,
            "faults": self.faults,
            "checks": [
                check._asdict() | {"error_before": finite(check.error_before), "error_after": finite(check.error_after)}
                for check in self.checks
            ],
            "compiler": compiled_json(*self.compiled) if self.compiled else None,
            "timings": [
                {"programs": cell.programs, "length": cell.length, "block": cell.block, "speedup": cell.speedup}
                | {f"{which}_us": getattr(cell, which)._asdict() for which in times}
                for cell in self.cells
            ],
            "timing_failure": self.timing_failure,
            "slower": self.slower if self.cells else None,
        }


def measure(path: Path, device: str, compiler: Compiler | None, chip: str) -> Result:
    kernel = Reference(path)
    sample = next(inputs.cases(kernel)).x
    compiling = compiler.compile(measuring.requests(kernel, sample, COMPILE_BLOCK, chip)) if compiler else ()
    result = Result(kernel.name, kernel.rules, list(measuring.checks(kernel, device)), list(compiling), [], None)
    if device == "cpu" or result.faults:
        return result
    try:
        return result._replace(cells=list(measuring.cells(kernel, device)))
    except TimingFailed as failure:
        return result._replace(timing_failure=str(failure))
