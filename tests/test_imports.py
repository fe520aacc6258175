"""Names are resolved, not matched by their spelling."""

import pytest
from samples import SAFE as SUM
from support import IMPORTS, kernel

from ascend_reduce_lint import fix_source, lint_source

HELPER = (
    f"{IMPORTS}\n@triton.jit\ndef block(ptr, WIDTH: tl.constexpr):\n    return tl.load(ptr + tl.arange(0, WIDTH))\n"
)
USES_HELPER = kernel(
    "total = 0.0\nfor k in range(n):\n    total += tl.sum(block(x_ptr + k, BLOCK // 2))\ntl.store(out_ptr, total)",
    after="kernel[(1,)](x, x, 5, BLOCK=64)",
)


@pytest.mark.parametrize(
    "imports",
    [
        "from triton import language as tl\nimport triton\n",
        "try:\n    import triton\n    import triton.language as tl\nexcept ImportError:\n    triton = tl = None\n",
        "from vllm.triton_utils import tl, triton\n",
        "import triton\ntl = triton.language\n",
    ],
)
def test_triton_under_any_import(imports):
    assert "tl.zeros((BLOCK,), dtype=tl.float32)" in fix_source(SUM.replace(IMPORTS, imports)).text


@pytest.mark.parametrize(
    "imports", ["import triton\nimport tilelang as tl\n", "import triton.language as tl\nimport numba as triton\n"]
)
def test_other_packages_are_not_triton(imports):
    assert lint_source(SUM.replace(IMPORTS, imports)) == []


@pytest.mark.parametrize(
    ("imports", "prefix"),
    [("import triton\n", "triton.language."), ("import triton\nfrom triton.language import *\n", "")],
)
def test_the_rewrite_uses_the_files_own_names(imports, prefix):
    text = SUM.replace(IMPORTS, imports).replace("tl.", prefix)
    assert f" = {prefix}zeros((BLOCK,), dtype={prefix}float32)" in fix_source(text).text.replace(
        "triton.language." * (not prefix), ""
    )


@pytest.mark.parametrize(
    "statement", ["from .util import block", "from pkg.util import block", "from pkg import block"]
)
def test_helpers_are_followed_into_other_files_without_running_them(tmp_path, statement):
    (package := tmp_path / "pkg").mkdir()
    (package / "__init__.py").write_text("from .util import *\nraise SystemExit('imported')\n")
    (package / "util.py").write_text(HELPER + "raise SystemExit('imported')\n")
    fixed = fix_source(f"{statement}\n{USES_HELPER}", path=package / "ops.py").text
    assert "tl.zeros((BLOCK // 2,), dtype=tl.float32)" in fixed


def test_an_import_cycle_ends(tmp_path):
    (tmp_path / "a.py").write_text("from b import block\n")
    (tmp_path / "b.py").write_text("from a import block\n")
    (finding,) = lint_source(f"from a import block\n{USES_HELPER}", path=tmp_path / "ops.py")
    assert finding.fix is None


def test_a_helper_that_no_kernel_here_calls_may_take_tiles():
    text = kernel("total = 0.0\nLOOP\n    total += tl.sum(x)\nreturn total")
    assert [finding.fix for finding in lint_source(text)] == [None]


# One output for each block, so that the step cannot be capped.
UNCAPPED = kernel(
    "total = 0.0\nLOOP\n    total += tl.sum(x)\n    tl.store(out_ptr + start // BLOCK, 1.0)\nreturn total"
)


def test_a_helper_shares_the_buffer_with_its_caller():
    caller = """
@triton.jit
def outer(x_ptr, n, B: tl.constexpr = 4096):
    held = tl.load(x_ptr + tl.arange(0, {}))
    tl.store(x_ptr + tl.arange(0, {}), held * kernel(x_ptr, x_ptr, n, B))
"""
    assert [lint_source(UNCAPPED + caller.format(size, size))[0].fix.safe for size in (16, 40960)] == [True, False]


def test_a_helper_takes_its_shapes_and_sizes_from_its_caller():
    caller = (
        "\n@triton.jit\ndef outer(x_ptr, n, B: tl.constexpr = {}):\n    tl.store(x_ptr, kernel(x_ptr, x_ptr, n, B))\n"
    )
    assert [lint_source(UNCAPPED + caller.format(size))[0].fix.safe for size in (1024, 32768)] == [True, False]
