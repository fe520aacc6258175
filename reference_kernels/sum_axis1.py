"""Row sums, several rows to a program: a 2-D tile reduced along axis 1."""

import triton
import triton.language as tl

LAYOUT = "row tiles"
TILE_ROWS = 2


@triton.jit
def sum_axis1_kernel(x_ptr, out_ptr, m, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    totals = tl.zeros((BLOCK_M,), tl.float32)
    for start in range(0, n, BLOCK_N):
        cols = start + tl.arange(0, BLOCK_N)
        inside = (rows[:, None] < m) & (cols[None, :] < n)
        x = tl.load(x_ptr + rows[:, None] * n + cols[None, :], mask=inside, other=0.0).to(tl.float32)
        totals += tl.sum(x, axis=1)
    tl.store(out_ptr + rows, totals, mask=rows < m)


def launch(x, out, block, **options):
    assert block <= 4096
    m, n = x.shape
    sum_axis1_kernel[(triton.cdiv(m, TILE_ROWS),)](
        x, out, m, n, BLOCK_M=TILE_ROWS, BLOCK_N=block // TILE_ROWS, **options
    )


def reference(x):
    return x.sum(1)
