"""expect: unsafe
sweep: BLOCK 4096 12288 16384 24576 28672

The step is shorter than the block, so the elements that two windows share count twice.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def overlapped_total(x_ptr, out_ptr, n, BLOCK: tl.constexpr, HALO: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK - HALO):
        cols = start + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(x_ptr + cols, mask=cols < n, other=0.0))
    tl.store(out_ptr, total)


def run():
    out = torch.empty(1)
    overlapped_total[(1,)](torch.rand(60001), out, 60001, BLOCK=24576, HALO=256)
    return [out]
