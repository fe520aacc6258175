"""The profiler, as triton-ascend 3.2.0 to 3.6 call it, with the table that torch_npu's KernelViewParser writes."""

import csv
import os
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

ProfilerActivity = Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = Enum("ProfilerLevel", "Level0 Level1")
rows = []  # the heading and one for each task, while a session is open


def record(name, kind, microseconds):
    if rows:
        rows.append([name, kind, "AI_VECTOR_CORE", f"{1.7e15 + 50 * len(rows):.3f}\t", microseconds, 0, 40])


def _ExperimentalConfig(profiler_level=ProfilerLevel.Level0):
    return profiler_level


def tensorboard_trace_handler(dir_name):
    return Path(dir_name, "host_1_20270101_ascend_pt", "ASCEND_PROFILER_OUTPUT")


@contextmanager
def profile(*, activities, on_trace_ready, experimental_config):
    assert activities == [ProfilerActivity.NPU] and experimental_config is ProfilerLevel.Level1
    rows.append(["Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)", "Wait Time(us)", "Block Dim"])
    yield
    print("[INFO] profiler.py: Start parsing profiling data")
    if os.environ.get("FAKE_NPU") != "no profile":  # a parser that fails only logs it
        on_trace_ready.mkdir(parents=True)
        with (on_trace_ready / "kernel_details.csv").open("w", newline="") as table:
            csv.writer(table).writerows([rows[0], *sorted(rows[1:])])  # streams are not merged by time
    rows.clear()
