"""Group normalisation of [groups, channels in a group, pixels]."""

import torch
import triton
import triton.language as tl

LAYOUT = "groups"
EPS = 1e-5


@triton.jit
def groupnorm_kernel(x_ptr, out_ptr, channels, n, eps, BLOCK: tl.constexpr):
    x_ptr += tl.program_id(0) * channels * n
    out_ptr += tl.program_id(0) * channels * n
    total = 0.0
    for channel in range(channels):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + channel * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            total += tl.sum(x)
    mean = total / (channels * n)
    squares = 0.0
    for channel in range(channels):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + channel * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            centred = tl.where(cols < n, x - mean, 0.0)
            squares += tl.sum(centred * centred)
    scale = 1 / tl.sqrt(squares / (channels * n) + eps)
    for channel in range(channels):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + channel * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            tl.store(out_ptr + channel * n + cols, (x - mean) * scale, mask=cols < n)


def launch(x, out, block, **options):
    groups, channels, n = x.shape
    groupnorm_kernel[(groups,)](x, out, channels, n, EPS, BLOCK=block, **options)


def reference(x):
    return torch.nn.functional.group_norm(x, 1, eps=EPS)
