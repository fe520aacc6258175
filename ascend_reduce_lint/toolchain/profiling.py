"""Device times from one session of torch_npu's profiler.

triton-ascend's own timer opens a session, which takes seconds, for each function that runs several operators.
It also needs pandas, reads only the first operator in 3.2.0, and drops every `ReduceSum` in 3.2.1.
"""

from __future__ import annotations

import csv
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from decimal import Decimal
from pathlib import Path


def npu_microseconds(calls: Sequence[Callable[[], object]]) -> list[float]:
    """What the operators of each call took together. The list is shorter if the profiler lost some."""
    import torch
    from torch_npu import profiler

    # An operator that no reduction uses marks where each call starts.
    mark = torch.ones(1, device="npu").asinh
    for call in dict.fromkeys([mark, *calls]):
        call()  # compiles it
    torch.npu.synchronize()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        with profiler.profile(
            activities=[profiler.ProfilerActivity.NPU],
            on_trace_ready=profiler.tensorboard_trace_handler(folder),
            experimental_config=profiler._ExperimentalConfig(profiler_level=profiler.ProfilerLevel.Level1),
        ):
            for call in calls:
                mark()
                call()
                torch.npu.synchronize()
        tables = (path.read_text(encoding="utf-8") for path in Path(folder).rglob("kernel_details.csv"))
        rows = [row for table in tables for row in csv.DictReader(table.splitlines())]
    times: list[float] = []
    for row in sorted(rows, key=lambda row: Decimal(row["Start Time(us)"])):
        if "asinh" in row["Type"].lower():
            times.append(0)
        elif times:
            times[-1] += float(row["Duration(us)"])
    return times
