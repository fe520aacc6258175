"""The sum of each row."""

import triton
import triton.language as tl

LAYOUT = "rows"
INTEGERS = True


@triton.jit
def sum_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    total = tl.zeros((), out_ptr.dtype.element_ty)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0).to(out_ptr.dtype.element_ty)
        total += tl.sum(x)
    tl.store(out_ptr + row, total)


def launch(x, out, block, **options):
    rows, n = x.shape
    sum_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.sum(1)
