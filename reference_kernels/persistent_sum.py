"""[B, M, N] -> [B, N] on a fixed number of cores, each taking batches in turn."""

import triton
import triton.language as tl

LAYOUT = "middle"
WIDTH = 16
CORES = 40  # the vector cores of an Ascend910B3


@triton.jit
def persistent_sum_kernel(x_ptr, out_ptr, batches, m, BLOCK_M: tl.constexpr, N: tl.constexpr):
    cols = tl.arange(0, N)
    for batch in range(tl.program_id(0), batches, tl.num_programs(0)):
        totals = tl.zeros((N,), tl.float32)
        for start in range(0, m, BLOCK_M):
            rows = start + tl.arange(0, BLOCK_M)
            offsets = (batch * m + rows[:, None]) * N + cols[None, :]
            x = tl.load(x_ptr + offsets, mask=rows[:, None] < m, other=0.0).to(tl.float32)
            totals += tl.sum(x, axis=0)
        tl.store(out_ptr + batch * N + cols, totals)


def launch(x, out, block, **options):
    assert block <= 4096
    batches, m, n = x.shape
    assert n == WIDTH
    persistent_sum_kernel[(CORES,)](x, out, batches, m, BLOCK_M=block // WIDTH, N=WIDTH, **options)


def reference(x):
    return x.sum(1)
