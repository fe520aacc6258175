"""Generated modules that grow in one direction each."""

from __future__ import annotations

from collections.abc import Callable

_HEAD = "import triton\nimport triton.language as tl\n"
_SUM = "        x = x * 0.5\n        total += tl.sum(x)\n"


def _kernel(name: str, body: str = _SUM, end: str = "tl.store(out_ptr, total)") -> str:
    return f"""
@triton.jit
def {name}(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + tl.arange(0, BLOCK), mask=start + tl.arange(0, BLOCK) < n)
{body}    {end}
"""


def _launch(name: str, block: str = "128") -> str:
    return f"    {name}[(1,)](x, out, x.numel(), BLOCK={block})\n"


def _launched(name: str, body: str = _SUM, end: str = "tl.store(out_ptr, total)") -> str:
    return f"{_kernel(name, body, end)}\ndef launch_{name}(x, out):\n{_launch(name)}"


def kernels(count: int) -> str:
    """Kernels, each with its own launcher"""
    return _HEAD + "".join(_launched(f"kernel{number}") for number in range(count))


def sums(count: int) -> str:
    """Sums into one total, in one loop"""
    return _HEAD + _launched("kernel", _SUM * count)


def loops(count: int) -> str:
    """Loops in one kernel"""
    loop = _kernel("kernel").partition("):\n")[2].lstrip()
    return _HEAD + _launched("kernel", end="    ".join(["tl.store(out_ptr, total)\n", *[loop] * (count - 1)]))


def helpers(count: int) -> str:
    """Fixable helpers that one kernel calls"""
    called = "".join(_kernel(f"helper{number}", end="return total") for number in range(count))
    calls = "".join(f"    tl.store(out_ptr + {k}, helper{k}(x_ptr, out_ptr, n, BLOCK))\n" for k in range(count))
    head = "\n@triton.jit\ndef kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):\n"
    return f"{_HEAD}{called}{head}{calls}\ndef launch(x, out):\n{_launch('kernel')}"


def launches(count: int) -> str:
    """Kernels of one launcher, which rebinds their size"""
    names = [f"kernel{number}" for number in range(count)]
    steps = "".join(f"    block = min(block, 1024)\n{_launch(name, 'block')}" for name in names)
    return f"{_HEAD}{''.join(map(_kernel, names))}\ndef launch(x, out):\n    block = 128\n{steps}"


def branching(depth: int) -> str:
    """Depth of helpers that each call the next twice"""
    head = "\n@triton.jit\ndef level{}(x, C: tl.constexpr):\n    return {}\n"
    levels = [head.format(k, f"level{k + 1}(x, C * 2) + level{k + 1}(x, C * 2 + 1)") for k in range(depth)]
    body = "        total += tl.sum(level0(x, 1))\n"
    return _HEAD + "".join(levels) + head.format(depth, "x * C") + _launched("kernel", body)


# Each with the smaller of the two sizes at which it is timed.
SHAPES: dict[Callable[[int], str], int] = {kernels: 100, sums: 300, loops: 50, helpers: 60, launches: 100, branching: 3}
