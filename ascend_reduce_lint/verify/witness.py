"""Inside the user's process: running a kernel and its rewrite on copies of a launch's arguments."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from ascend_reduce_lint.errors import brief
from ascend_reduce_lint.toolchain.arguments import bound_arguments, signature_of
from ascend_reduce_lint.toolchain.comparing import error_of, tolerance_of
from ascend_reduce_lint.toolchain.devices import TimingFailed, time_interleaved
from ascend_reduce_lint.toolchain.loading import jit_from
from ascend_reduce_lint.verify.journal import Journal

_MAX_SHAPES_PER_SIGNATURE = 8
# How far past the original's own sensitivity to rounding a difference may go.
_SENSITIVITY_MARGIN = 4


class Witness:
    """Watches the launches of one kernel for one fix."""

    def __init__(self, kernel: Any, launch: Callable[..., Any], entry: dict[str, Any], journal: Journal) -> None:
        self.kernel = kernel
        self.launch = launch
        self.entry = entry
        self.journal = journal
        self.seen: dict[str, set[str]] = {}

    @cached_property
    def rewritten(self) -> Any:
        function = self.kernel.fn
        namespace = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        for name, source in self.entry["sources"]:
            old = self.kernel if name == self.entry["name"] else None
            jit_from(source, name, namespace, do_not_specialize=getattr(old, "do_not_specialize", None))
        return namespace[self.entry["name"]]

    def see(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        try:
            arguments = bound_arguments(self.kernel.fn, args, kwargs)
            signature = signature_of(self.kernel.fn, arguments)
        except Exception:  # a launch that Triton is about to refuse, in its own words
            return
        options = {name: value for name, value in kwargs.items() if name not in arguments}
        numbers = {name: value for name, value in arguments.items() if isinstance(value, int)} | signature.constants
        shapes = self.seen.setdefault(repr([signature, options | {"grid": None}]), set())
        shape = repr([numbers, [getattr(value, "shape", None) for value in arguments.values()]])
        if shape in shapes or len(shapes) >= _MAX_SHAPES_PER_SIGNATURE or _is_capturing():
            return
        shapes.add(shape)
        unfinished = {"device": "", "obstacle": "the process ended while the two versions were being compared"}
        key = self.journal.start(self.entry, signature=signature, numbers=numbers, run=unfinished)
        try:
            run = self._compare(arguments, options)
        except Exception as error:
            run = {"device": "", "obstacle": f"it could not be run on copies: {brief(error)}"}
        self.journal.write(key, run=run)

    def _compare(self, arguments: dict[str, Any], options: dict[str, Any]) -> dict[str, Any] | None:
        from ascend_reduce_lint.verify.copies import Copies

        def launched(kernel: Any, copies: Copies) -> Copies:
            self.launch(kernel, **copies.arguments, **options)
            return copies

        if self.entry["follows_addresses"]:
            return {"device": "", "obstacle": "it makes pointers from integers, so copies would not isolate it"}
        start, before, rewritten = Copies(arguments), Copies(arguments), self.rewritten
        kinds = {buffer.device.type for buffer in start.buffers.values()} & {"cuda", "npu"}
        device = kinds.pop() if kinds and type(self.kernel).__name__ != "InterpretedFunction" else "the interpreter"
        try:
            launched(self.kernel, before)
        except Exception:  # such as an autotune configuration that does not fit: the program is about to see that
            return None
        after = Copies(arguments)
        try:
            launched(rewritten, after)
        except Exception as failure:
            return {"device": device, "error": math.inf, "difference": f"it fails with {brief(failure)}"}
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
                return {"device": device, "error": error, "difference": f"`{name}` is off by {error:.1e}, relative"}
        run = {"device": device, "error": worst}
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
