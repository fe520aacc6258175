"""Stands in for torch_npu, after its source: `import torch` loads it, and it cannot be imported without CANN.

Its tensors live on the CPU. Small launches run in Triton's interpreter, and large ones only take time.
"""

import os
import sys
from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode

if not os.environ.get("ASCEND_HOME_PATH") or os.environ.get("FAKE_NPU") == "no libraries":
    raise ImportError("libhccl.so: cannot open shared object file: No such file or directory")

from torch_npu import profiler

_OPERATORS = {
    "asinh": ["Asinh"],
    "sum": ["ReduceSum"],
    "amax": ["ReduceMax"],
    "logsumexp": ["ReduceMax", "Exp", "ReduceSum"],
}


def _autoload():
    pass


class _OnTheCpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        def moved(value):
            return "cpu" if isinstance(value, str) and value == "npu" else value

        for operator in _OPERATORS.get(function.__name__, ()):
            profiler.record(f"aclnn{operator}_{operator}", operator, 7.0)
        return function(*map(moved, args), **{name: moved(value) for name, value in (kwargs or {}).items()})


def _interpret_triton():
    os.environ["TRITON_INTERPRET"] = "1"
    from triton import knobs
    from triton.runtime.interpreter import InterpretedFunction

    knobs.runtime.interpret = True  # whatever the variable says later
    run = InterpretedFunction.run

    def launch(self, *args, **kwargs):
        name = self.fn.__name__
        if os.environ.get("FAKE_NPU") == f"crash in {name}":
            os._exit(139)
        is_rewritten = any(local.endswith("_acc") for local in self.fn.__code__.co_varnames)
        profiler.record(name, name, 10.0 if is_rewritten else 30.0)
        return run(self, *args, **kwargs) if args[0].numel() < 2**16 and not profiler.rows else None

    InterpretedFunction.run = launch


torch.utils.rename_privateuse1_backend("npu")
torch.npu = SimpleNamespace(
    is_available=lambda: os.environ.get("FAKE_NPU") != "no device",
    get_device_name=lambda: "Ascend910B4-1",
    synchronize=lambda: None,
)
if sys.argv[0] != "-c":
    _OnTheCpu().__enter__()
    _interpret_triton()
