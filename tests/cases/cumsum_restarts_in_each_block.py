"""expect: unsafe
sweep: BLOCK 4096 12288 16384 24576 28672

The prefix sum restarts at each block's first lane.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def prefix_area(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    area = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        prefix = tl.cumsum(tl.load(x_ptr + cols, mask=cols < n, other=0.0), axis=0)
        area += tl.sum(tl.where(cols < n, prefix, 0.0))
    tl.store(out_ptr, area)


def scan_length(x, ub_bytes=192 * 1024):
    return ub_bytes // (4 * x.element_size())


def run():
    x, out = torch.rand(25001), torch.empty(1)
    prefix_area[(1,)](x, out, 25001, BLOCK=scan_length(x))
    return [out]
