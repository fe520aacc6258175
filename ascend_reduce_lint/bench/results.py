"""Running the suite, and what comes of it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ascend_reduce_lint.bench import inputs, measuring, modelling
from ascend_reduce_lint.bench.measuring import Cell, Check, Launch
from ascend_reduce_lint.bench.modelling import Modelled
from ascend_reduce_lint.bench.suite import Reference
from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.toolchain.compiler import Compiler
from ascend_reduce_lint.toolchain.devices import is_slower
from ascend_reduce_lint.toolchain.instructions import Compiled, compiled_json
from ascend_reduce_lint.toolchain.model.launch import Estimate


class Result(NamedTuple):
    name: str
    rules: list[str]
    block: int  # its largest
    checks: list[Check]
    modelled: list[Modelled]  # nothing without the compiler
    cells: list[Cell]
    timing_failure: str | None

    @property
    def compiled(self) -> list[Compiled]:
        """Before and after, at its largest block."""
        return self.modelled[-1].compiled if self.modelled else []

    def modelled_at(self, launch: tuple[int, ...]) -> Modelled | None:
        return next((each for each in self.modelled if each.launch == launch), None)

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
        for shape in inputs.GRID:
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
            "modelled": [
                each.launch._asdict()
                | {"speedup": modelling.speedup(each.before, each.after)}
                | {which: _estimate_json(getattr(each, which)) for which in ("before", "after", "usual")}
                for each in self.modelled
            ],
            "timings": [
                {"programs": cell.programs, "length": cell.length, "block": cell.block, "speedup": cell.speedup}
                | {f"{which}_us": getattr(cell, which)._asdict() for which in times}
                for cell in self.cells
            ],
            "timing_failure": self.timing_failure,
            "slower": self.slower if self.cells else None,
        }


def _estimate_json(estimate: Estimate | None) -> dict[str, Any] | None:
    return estimate._asdict() if estimate else None


def _launches(kernel: Reference, blocks: Sequence[int]) -> list[Launch]:
    """A GPU runs those of the grid. The rest show an Ascend core where HBM is not in its way."""
    shapes = (inputs.ONE_CORE, inputs.WITHIN_L2, *inputs.GRID)
    return [
        *(Launch(*inputs.one_trip(kernel, block), block) for block in blocks),
        *(Launch(*shape, block) for shape in shapes for block in blocks),
    ]


def measure(path: Path, device: str, compiler: Compiler | None, chip: str, full: bool = False) -> Result:
    kernel = Reference(path)
    launches = _launches(kernel, kernel.blocks if full else kernel.blocks[-1:])
    modelled = modelling.model(kernel, launches, compiler, chip) if compiler else []
    checks = list(measuring.checks(kernel, device, quick=device == "npu" and not full))
    result = Result(kernel.name, kernel.rules, kernel.blocks[-1], checks, modelled, [], None)
    if device == "cpu" or result.faults:
        return result
    if device == "cuda":
        launches = [launch for launch in _launches(kernel, kernel.blocks) if launch[:2] in inputs.GRID]
    try:
        return result._replace(cells=list(measuring.cells(kernel, device, launches)))
    except Exception as failure:  # such as an operator that this torch lacks: the other kernels still count
        return result._replace(timing_failure=brief(failure))
