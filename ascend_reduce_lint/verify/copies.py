"""Copies of a launch's arguments that share memory with each other just as the real ones do."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch


class NotCopyable(Exception):
    pass


class Copies:
    def __init__(self, arguments: dict[str, Any]) -> None:
        self._storages: dict[int, Any] = {}
        # Each buffer whole, so that a write outside a view counts too: by a parameter that points into it.
        self.buffers: dict[str, Any] = {}
        self._seen: set[tuple[int, Any]] = set()
        self.arguments = {name: self._copy(name, value) for name, value in arguments.items()}
        spans = sorted((address, address + storage.nbytes()) for address, storage in self._storages.items())
        if any(start < end for (_, end), (start, _) in pairwise(spans)):
            raise NotCopyable("its arguments overlap without being views of one tensor")

    def _copy(self, name: str, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(self._copy(f"{name}[{place}]", item) for place, item in enumerate(value))
        if not isinstance(value, torch.Tensor):
            if hasattr(value, "data_ptr") or hasattr(getattr(value, "base", None), "data_ptr"):
                raise NotCopyable(f"`{name}` is a {type(value).__name__}, which cannot be copied")
            return value
        address = value.untyped_storage().data_ptr()
        if address not in self._storages:
            self._storages[address] = value.untyped_storage().clone()
        storage = self._storages[address]

        def view(offset: int, size: Any, stride: Any) -> Any:
            return torch.empty(0, dtype=value.dtype, device=value.device).set_(storage, offset, size, stride)

        if (address, value.dtype) not in self._seen:
            self._seen.add((address, value.dtype))
            self.buffers[name] = view(0, (storage.nbytes() // value.element_size(),), (1,))
        return view(value.storage_offset(), value.size(), value.stride())

    def nudge(self) -> None:
        """Move each float away from zero by a few roundings, without touching the program's random numbers."""
        for buffer in self.buffers.values():
            if buffer.is_floating_point() and buffer.element_size() > 1:
                steps = torch.randint(0, 3, buffer.shape, generator=torch.Generator().manual_seed(0), dtype=torch.int8)
                buffer *= 1 + steps.to(buffer) * torch.finfo(buffer.dtype).eps
