"""The compiler's own process: it takes a kernel as far as triton-ascend's wheel goes without CANN or an NPU.

It reads one JSON request a line and answers each with one line. `compiler.py` is its client.
"""

from __future__ import annotations

import hashlib
import json
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ascend_reduce_lint.toolchain.bundle import Bundle
from ascend_reduce_lint.toolchain.instructions import Compiled, read_output
from ascend_reduce_lint.toolchain.loading import jit_from

# The options that triton-ascend passes by default, and the two that make the compiler talk.
_FLAGS = ("auto-multi-buffer", "auto-bind-sub-block", "hfusion-compile", "hivm-compile", "triton-kernel-compile")
_REPORTS = ("--enable-print-memory-allocated-size=true", "--mlir-print-ir-after=hivm-verify-capability")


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
                        holder[name] = makers[kind](value)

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


def lower(bundle: Bundle, types: dict[str, str], constants: dict[str, Any], chip: str) -> Compiled:
    import triton
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import ASTSource, make_backend

    target = GPUTarget("npu", chip, 0)
    backend = make_backend(target)
    options, context = backend.parse_options({}), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    try:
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
        linalg = str(stages["ttadapter"](stages["ttir"](module, metadata), metadata))
    except Exception as error:
        return Compiled("failed", _last_line(error))
    tools = Path(triton.__file__).parent / "backends/ascend/bishengir/bin"
    command = [str(tools / "bishengir-compile"), "kernel.mlir", f"--target={chip}", "-o", "kernel", *_REPORTS]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(linalg)
        # Without CANN its last step, machine code, always fails. So the exit status says nothing.
        done = subprocess.run(
            [*command, *(f"--enable-{flag}=true" for flag in _FLAGS)],
            cwd=folder,
            env=os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    code = re.sub(r"(?m)^#loc.*\n?| loc\(.*\)", "", linalg)
    compiled = read_output(done.stdout + done.stderr, hashlib.sha256(code.encode()).hexdigest())
    if compiled.status == "failed" and done.returncode < 0:
        return compiled._replace(status="crashed", detail=f"the compiler died of signal {-done.returncode}")
    return compiled


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever Triton prints must not mix with the answers
    for line in sys.stdin:
        answers.write(json.dumps(lower(*json.loads(line))) + "\n")


if __name__ == "__main__":
    serve()
