"""The index of the first maximum of each row."""

import triton
import triton.language as tl

LAYOUT = "rows"
RULES = ("ARL005",)
NAN_DEPENDS_ON_BLOCK = True


@triton.jit
def argmax_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    best = -float("inf")
    index = 0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        top, lane = tl.max(x, 0, return_indices=True)
        better = top > best
        best = tl.where(better, top, best)
        index = tl.where(better, start + lane, index)
    tl.store(out_ptr + row, index)


def launch(x, out, block, **options):
    assert block <= 4096
    rows, n = x.shape
    argmax_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.argmax(1)
