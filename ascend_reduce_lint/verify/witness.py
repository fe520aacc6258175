"""Inside the user's process: running a kernel and its rewrite on copies of a launch's arguments."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.toolchain.arguments import bound_arguments, signature_of
from ascend_reduce_lint.toolchain.comparing import error_of, tolerance_of
from ascend_reduce_lint.toolchain.devices import TimingFailed, time_interleaved
from ascend_reduce_lint.toolchain.loading import jit_from
from ascend_reduce_lint.verify.journal import Journal, Record, failed
from ascend_reduce_lint.verify.problems import Cause

_MAX_SHAPES_PER_SIGNATURE = 8
_RECOUNT = 1.1  # the count of a shape's launches is written again when it has grown by this factor
# How far past the original's own sensitivity to rounding a difference may go.
_SENSITIVITY_MARGIN = 4


@dataclass
class _Shape:
    key: str  # in the journal
    launches: int = 1
    written: int = 1


class Witness:
    """Watches the launches of one kernel for one fix."""

    def __init__(self, kernel: Any, launch: Callable[..., Any], entry: dict[str, Any], journal: Journal) -> None:
        self.kernel = kernel
        self.launch = launch
        self.entry = entry
        self.journal = journal
        self.seen: dict[str, dict[str, _Shape]] = {}

    @property
    def _not_specialized(self) -> Any:
        """The interpreter keeps the decorator's arguments in a dict."""
        return getattr(self.kernel, "kwargs", vars(self.kernel)).get("do_not_specialize")

    @cached_property
    def rewritten(self) -> Any:
        function = self.kernel.fn
        namespace = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        for name, source in self.entry["sources"]:
            launched = name == self.entry["name"]
            jit_from(source, name, namespace, do_not_specialize=self._not_specialized if launched else None)
        return namespace[self.entry["name"]]

    def see(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        function = self.kernel.fn
        try:
            arguments = bound_arguments(function, args, kwargs)
            signature = signature_of(function, arguments, kwargs, self._not_specialized or ())
        except Exception as error:  # a launch that Triton is about to refuse
            self._skip(failed(Cause.ORIGINAL_RAISED, f"its arguments do not fit it: {brief(error)}"))
            return
        numbers = {name: value for name, value in arguments.items() if isinstance(value, int)} | signature.constants
        shapes = self.seen.setdefault(repr(signature), {})
        described = repr([numbers, [getattr(value, "shape", None) for value in arguments.values()]])
        if shape := shapes.get(described):
            shape.launches += 1
            if shape.launches >= _RECOUNT * shape.written:
                shape.written = shape.launches
                self.journal.write(shape.key, launches=shape.launches)
        elif _is_capturing():
            self._skip(failed(Cause.NEVER_LAUNCHED, "it was only recorded into a graph, where nothing runs"))
        elif len(shapes) < _MAX_SHAPES_PER_SIGNATURE:
            unfinished = failed(Cause.NOT_COMPARED, "the process ended while the two versions were being compared")
            key = self.journal.start(self.entry, signature=signature, numbers=numbers, run=unfinished)
            shapes[described] = _Shape(key)
            options = {name: value for name, value in kwargs.items() if name not in arguments}
            try:
                run = self._compare(arguments, options)
            except Exception as error:
                run = failed(Cause.NOT_COMPARED, f"it could not be run on copies: {brief(error)}")
            self.journal.write(key, run=run)
            grid = options["grid"]
            self.journal.write(key, grid=list(map(int, grid(arguments) if callable(grid) else grid)))

    def _skip(self, run: Record) -> None:
        """Say once why a launch shows nothing."""
        if (problem := repr(run)) not in self.seen:
            self.seen[problem] = {}
            self.journal.start(self.entry, run=run)

    def _compare(self, arguments: dict[str, Any], options: dict[str, Any]) -> Record:
        from ascend_reduce_lint.verify.copies import Copies

        def launched(kernel: Any, copies: Copies) -> Copies:
            self.launch(kernel, **copies.arguments, **options)
            return copies

        if self.entry["follows_addresses"]:
            return failed(Cause.NOT_COMPARED, "it makes pointers from integers, so copies would not isolate it")
        start, before, rewritten = Copies(arguments), Copies(arguments), self.rewritten
        kinds = {buffer.device.type for buffer in start.buffers.values()} & {"cuda", "npu"}
        device = kinds.pop() if kinds and type(self.kernel).__name__ != "InterpretedFunction" else "the interpreter"
        try:
            launched(self.kernel, before)
        except Exception as failure:  # such as an autotune configuration that does not fit
            return failed(Cause.ORIGINAL_RAISED, f"the original raised {brief(failure)}", device)
        after = Copies(arguments)
        try:
            launched(rewritten, after)
        except Exception as failure:
            return failed(Cause.DIFFERS, f"the rewrite differs: it fails with {brief(failure)}", device, math.inf)
        worst, integers_written, nudged = 0.0, False, None
        for name, initial in start.buffers.items():
            old, new = before.buffers[name], after.buffers[name]
            written = _differs(old, initial) | _differs(new, initial)
            integers_written |= not initial.is_floating_point() and bool(written.any())
            error = error_of(new[written], old[written])
            worst = max(worst, error)
            if error > tolerance_of(initial.dtype) and error < math.inf:
                # A sum that cancels, or that the original rounds in fp16, has fewer good digits than its dtype.
                if nudged is None:
                    (nudged := Copies(arguments)).nudge()
                    launched(self.kernel, nudged)
                if error <= _SENSITIVITY_MARGIN * error_of(nudged.buffers[name][written], old[written]) < math.inf:
                    continue
            if error > tolerance_of(initial.dtype):
                return failed(
                    Cause.DIFFERS, f"the rewrite differs: `{name}` is off by {error:.1e}, relative", device, error
                )
        run: Record = {"device": device, "error": worst}
        # A counter that atomics raise on every run could lead a repeated launch out of bounds.
        if device in ("cuda", "npu") and not (integers_written and self.entry["has_atomics"]):
            with suppress(TimingFailed):
                launches = [partial(launched, kernel, before) for kernel in (self.kernel, rewritten)]
                run["times"] = time_interleaved(launches, device)
        return run


def _differs(left: Any, right: Any) -> Any:
    """By bits, so that a NaN that was there before does not count as written."""
    import torch

    return (left.view(torch.uint8) != right.view(torch.uint8)).view(-1, left.element_size()).any(1)


def _is_capturing() -> bool:
    """While a graph is being recorded, launches do not run and nothing may be read back."""
    import torch

    backends = (getattr(torch, kind, None) for kind in ("cuda", "npu"))
    return any(b and b.is_initialized() and getattr(b, "is_current_stream_capturing", bool)() for b in backends)
