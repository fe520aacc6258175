"""Layer normalisation of each row, in three passes."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
EPS = 1e-5


@triton.jit
def layernorm_kernel(x_ptr, out_ptr, n, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    total = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        total += tl.sum(x)
    mean = total / n
    squares = 0.0
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        centred = tl.where(cols < n, x - mean, 0.0)
        squares += tl.sum(centred * centred)
    scale = 1 / tl.sqrt(squares / n + eps)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=0.0).to(tl.float32)
        tl.store(out_ptr + row * n + cols, (x - mean) * scale, mask=cols < n)


def launch(x, out, block, **options):
    rows, n = x.shape
    layernorm_kernel[(rows,)](x, out, n, EPS, BLOCK=block, **options)


def reference(x):
    return torch.nn.functional.layer_norm(x, x.shape[1:], eps=EPS)
