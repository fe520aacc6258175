"""The maximum of each row. Like `tl.max`, it skips NaN."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
INTEGERS = True


@triton.jit
def max_kernel(x_ptr, out_ptr, n, LOWEST: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    if x_ptr.dtype.element_ty.is_floating():  # noqa: SIM108
        best = -float("inf")
    else:
        best = -(2**31)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=LOWEST).to(out_ptr.dtype.element_ty)
        best = tl.maximum(best, tl.max(x))
    tl.store(out_ptr + row, best)


@triton.jit
def usual_kernel(x_ptr, out_ptr, n, LOWEST: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    lanes = tl.full((BLOCK,), LOWEST, out_ptr.dtype.element_ty)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=LOWEST).to(out_ptr.dtype.element_ty)
        lanes = tl.maximum(lanes, x)
    tl.store(out_ptr + row, tl.max(lanes))


def launch(x, out, block, **options):
    assert block <= 4096
    rows, n = x.shape
    lowest = -torch.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
    max_kernel[(rows,)](x, out, n, LOWEST=lowest, BLOCK=block, **options)


def reference(x):
    return x.nan_to_num(-torch.inf, torch.inf, -torch.inf).amax(1)


def baseline(x):
    return x.amax(1)
