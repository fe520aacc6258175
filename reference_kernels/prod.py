"""The product of each row."""

import triton
import triton.language as tl

LAYOUT = "rows"
INTEGERS = True
MULTIPLIES = True


@triton.jit
def multiply(a, b):
    return a * b


@triton.jit
def prod_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    product = tl.full((), 1, out_ptr.dtype.element_ty)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=1.0).to(out_ptr.dtype.element_ty)
        product *= tl.reduce(x, 0, multiply)
    tl.store(out_ptr + row, product)


def launch(x, out, block, **options):
    rows, n = x.shape
    prod_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.prod(1)
