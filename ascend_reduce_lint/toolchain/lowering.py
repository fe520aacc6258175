"""The compiler's own process: it takes a kernel as far as triton-ascend's wheel goes without CANN or an NPU.

It reads one JSON request a line and answers each with one line. `compiler.py` is its client.
"""

from __future__ import annotations

import hashlib
import json
import os
import pkgutil
import re
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from ascend_reduce_lint.toolchain.bundle import Bundle
from ascend_reduce_lint.toolchain.instructions import Compiled, read_output
from ascend_reduce_lint.toolchain.loading import jit_from

# They make the compiler print its memory plan and its instructions.
_REPORTS = (
    "--enable-print-memory-allocated-size=true",
    "--mlir-print-ir-after=hivm-verify-capability",
    "--mlir-print-op-generic",
)
_SINGLE_BUFFERS = "--enable-auto-multi-buffer=False"
# What the backend would ask a device: no count of cores to merge programs for, and the 950's cube and vector cores.
_NO_DEVICE = (0, (False, 28, 56), None)


def assemble(bundle: Bundle) -> Any:
    import triton.language as tl

    spaces: list[dict[str, Any]] = [{"__name__": f"kernel{place}"} for place in range(len(bundle))]
    functions: list[Any] = []

    def bind(kinds: tuple[str, ...]) -> None:
        for entry, space in zip(bundle, spaces, strict=True):
            for dotted, (kind, value) in entry["globals"].items():
                # Our own modules stand in for the package's. A real one already has its members.
                if kind in kinds and not any(dotted.startswith(f"{other}.") for other in entry["globals"]):
                    *owners, name = dotted.split(".")
                    holder = space
                    for owner in owners:
                        holder = vars(holder.setdefault(owner, ModuleType(owner)))
                    with suppress(ImportError, AttributeError):
                        makers = {"import": _imported, "constant": tl.constexpr, "function": functions.__getitem__}
                        holder[name] = makers[kind](_constant(value))

    bind(("import", "constant"))
    functions += [jit_from(entry["source"], entry["name"], space) for entry, space in zip(bundle, spaces, strict=True)]
    bind(("function",))
    return functions[0]


def _imported(dotted: str) -> Any:
    if dotted.partition(".")[0] not in ("triton", "math"):
        raise ImportError(dotted)
    return pkgutil.resolve_name(dotted)


def _constant(value: Any) -> Any:
    import triton.language as tl

    if isinstance(value, list):
        return tuple(map(_constant, value))
    return tl.dtype(value["dtype"]) if isinstance(value, dict) else value


def _last_line(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    message = str(getattr(error, "error_message", None) or error).strip() or type(error).__name__
    return message.splitlines()[-1][:200]


class _Finished(Exception):
    """Carries the compiler's output past the backend, which would go on to look for machine code."""


def _run_compiler(
    command: list[str], environment: dict[str, str], _options: Any, _metadata: Any, folder: str, *_: Any, **__: Any
) -> NoReturn:
    # Without CANN its last step, machine code, always fails. So only a signal in the exit status says anything.
    raise _Finished(
        subprocess.run(
            [*command, *_REPORTS],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    )


def lower(
    bundle: Bundle, types: dict[str, str], constants: dict[str, Any], launch_options: dict[str, Any], chip: str
) -> Compiled:
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import ASTSource, make_backend

    target = GPUTarget("npu", chip, 0)
    backend, context = make_backend(target), ir.context()
    vars(sys.modules[type(backend).__module__])["_run_vendor_npubin"] = _run_compiler  # it builds the command
    ir.load_dialects(context)
    backend.load_dialects(context)
    try:
        passed = {name: _constant(value) for name, value in launch_options.items()}
        options = backend.parse_options(passed | {"block_compile_context": (chip, *_NO_DEVICE)})
        kernel = assemble(bundle)
        signature = {name: "constexpr" if name in constants else types[name] for name in kernel.arg_names}
        source = ASTSource(kernel, signature, {name: _constant(value) for name, value in constants.items()})
        codegen = backend.get_codegen_implementation(options)
        module = source.make_ir(target, options, codegen, backend.get_module_map(), context)
    except Exception as error:
        return Compiled("rejected", _last_line(error))
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    metadata = {"hash": "", "target": target, **vars(options)}
    try:
        for stage in stages.values():
            module = stage(module, metadata)
    except _Finished as finished:
        (done,) = finished.args
    except Exception as error:
        return Compiled("failed", _last_line(error))
    else:
        return Compiled("failed", "the backend plans no UB in this compile mode")
    code = re.sub(r"(?m)^#loc.*\n?| loc\(.*\)", "", str(module))
    compiled = read_output(done.stdout + done.stderr, hashlib.sha256(code.encode()).hexdigest())
    if compiled.status == "failed" and done.returncode < 0:
        return compiled._replace(status="crashed", detail=f"the compiler died of signal {-done.returncode}")
    return compiled._replace(
        double_buffered=compiled.double_buffered and _SINGLE_BUFFERS not in done.args,
        code=compiled.code._replace(
            chip=chip,
            parameters=[name for name in kernel.arg_names if name not in constants],
            loops_over_programs=metadata["auto_blockify_enabled"],
            merged=None if metadata["program_grid_mapping_applied"] else _merged_programs(metadata),
        ),
    )


def _merged_programs(metadata: dict[str, Any]) -> list[int]:
    return [metadata["coalesce_factor"] if axis == metadata["coalesce_axis"] else 1 for axis in range(3)]


def _end_with_client() -> None:
    """However the client ends, its end of the pipe closes. Our process group includes a compiler at work."""
    requests = select.poll()
    requests.register(sys.stdin, select.POLLHUP)
    requests.poll()
    os.killpg(os.getpid(), signal.SIGKILL)


def serve() -> None:
    threading.Thread(target=_end_with_client, daemon=True).start()
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever Triton prints must not mix with the answers
    for line in sys.stdin:
        answers.write(json.dumps(lower(*json.loads(line))) + "\n")


if __name__ == "__main__":
    serve()
