"""expect: unsafe
sweep: BLOCK 4096 12288 16384 24576 28672

The position inside the block is a factor of the sum, and a smaller block has other positions.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def ramp_total(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    total = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + lanes, mask=start + lanes < n, other=0.0)
        total += tl.sum(x * lanes.to(tl.float32))
    tl.store(out_ptr, total)


def ramp_size(x, ub_bytes=192 * 1024):
    return ub_bytes // (4 * x.element_size())


def run():
    x, out = torch.rand(30001), torch.empty(1)
    ramp_total[(1,)](x, out, 30001, BLOCK=ramp_size(x))
    return [out]
