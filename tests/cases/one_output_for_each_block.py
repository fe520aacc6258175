"""expect: unsafe
sweep: BLOCK 4096 12288 16384 24576 28672

Each block's first element is stored under the block's number, so the blocks must keep their size.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def total_and_heads(x_ptr, heads_ptr, out_ptr, n, BLOCK: tl.constexpr):
    total = 0.0
    for i in range(tl.cdiv(n, BLOCK)):
        cols = i * BLOCK + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(x_ptr + cols, mask=cols < n, other=0.0))
        tl.store(heads_ptr + i, tl.load(x_ptr + i * BLOCK))
    tl.store(out_ptr, total)


def run():
    heads, out = torch.zeros(1024), torch.empty(1)
    total_and_heads[(1,)](torch.rand(50001), heads, out, 50001, BLOCK=24576)
    return [heads, out]
