"""expect: fix
sweep: BLOCK 4096 12288 16384 24576 28672

The mask stops at the buffer's capacity, so the last block's lanes past n count.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def covered_total(x_ptr, out_ptr, n, capacity, BLOCK: tl.constexpr):
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(x_ptr + cols, mask=cols < capacity, other=0.0))
    tl.store(out_ptr, total)


def run():
    out = torch.empty(1)
    covered_total[(1,)](torch.rand(70000), out, 49200, 70000, BLOCK=24576)
    return [out]
