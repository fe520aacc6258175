"""Column sums of a tall tile that fills the UB, through pointers that move."""

import triton
import triton.language as tl

LAYOUT = "columns"
BLOCKS = (8192, 16384)
TILE_COLUMNS = 16


@triton.jit
def large_columns_kernel(x_ptr, out_ptr, m, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    cols = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    rows = tl.arange(0, BLOCK_M)
    pointers = x_ptr + rows[:, None] * n + cols[None, :]
    totals = tl.zeros((BLOCK_N,), tl.float32)
    for start in range(0, m, BLOCK_M):
        inside = (start + rows[:, None] < m) & (cols[None, :] < n)
        totals += tl.sum(tl.load(pointers, mask=inside, other=0.0).to(tl.float32), axis=0)
        pointers += BLOCK_M * n
    tl.store(out_ptr + cols, totals, mask=cols < n)


def launch(x, out, block, **options):
    m, n = x.shape
    grid = (triton.cdiv(n, TILE_COLUMNS),)
    large_columns_kernel[grid](x, out, m, n, BLOCK_M=block // TILE_COLUMNS, BLOCK_N=TILE_COLUMNS, **options)


def reference(x):
    return x.sum(0)
