"""The minimum of each row. Like `tl.min`, it skips NaN."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
INTEGERS = True


@triton.jit
def min_kernel(x_ptr, out_ptr, n, HIGHEST: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    if x_ptr.dtype.element_ty.is_floating():  # noqa: SIM108
        best = float("inf")
    else:
        best = 2**31 - 1
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=HIGHEST).to(out_ptr.dtype.element_ty)
        best = tl.minimum(best, tl.min(x))
    tl.store(out_ptr + row, best)


@triton.jit
def usual_kernel(x_ptr, out_ptr, n, HIGHEST: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    lanes = tl.full((BLOCK,), HIGHEST, out_ptr.dtype.element_ty)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=HIGHEST).to(out_ptr.dtype.element_ty)
        lanes = tl.minimum(lanes, x)
    tl.store(out_ptr + row, tl.min(lanes))


def launch(x, out, block, **options):
    assert block <= 4096
    rows, n = x.shape
    highest = torch.inf if x.is_floating_point() else torch.iinfo(x.dtype).max
    min_kernel[(rows,)](x, out, n, HIGHEST=highest, BLOCK=block, **options)


def reference(x):
    return x.nan_to_num(torch.inf, torch.inf, -torch.inf).amin(1)


def baseline(x):
    return x.amin(1)
