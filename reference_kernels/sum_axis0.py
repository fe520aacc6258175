"""Column sums: a 2-D tile reduced along axis 0."""

import triton
import triton.language as tl

LAYOUT = "columns"
TILE_COLUMNS = 16


@triton.jit
def sum_axis0_kernel(x_ptr, out_ptr, m, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    cols = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    totals = tl.zeros((BLOCK_N,), tl.float32)
    for start in range(0, m, BLOCK_M):
        rows = start + tl.arange(0, BLOCK_M)
        inside = (rows[:, None] < m) & (cols[None, :] < n)
        x = tl.load(x_ptr + rows[:, None] * n + cols[None, :], mask=inside, other=0.0).to(tl.float32)
        totals += tl.sum(x, axis=0)
    tl.store(out_ptr + cols, totals, mask=cols < n)


def launch(x, out, block, **options):
    assert block <= 4096
    m, n = x.shape
    grid = (triton.cdiv(n, TILE_COLUMNS),)
    sum_axis0_kernel[grid](x, out, m, n, BLOCK_M=block // TILE_COLUMNS, BLOCK_N=TILE_COLUMNS, **options)


def reference(x):
    return x.sum(0)
