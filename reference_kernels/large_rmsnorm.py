"""RMS normalisation of each row, in blocks that fill the UB. Its two passes share one `arange`."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
BLOCKS = (8192,)
EPS = 1e-5


@triton.jit
def large_rmsnorm_kernel(x_ptr, out_ptr, n, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    lanes = tl.arange(0, BLOCK)
    squares = 0.0
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + lanes, mask=start + lanes < n, other=0.0).to(tl.float32)
        squares += tl.sum(x * x)
    scale = 1 / tl.sqrt(squares / n + eps)
    for start in range(0, n, BLOCK):
        x = tl.load(x_ptr + start + lanes, mask=start + lanes < n, other=0.0).to(tl.float32)
        tl.store(out_ptr + row * n + start + lanes, x * scale, mask=start + lanes < n)


def launch(x, out, block, **options):
    rows, n = x.shape
    large_rmsnorm_kernel[(rows,)](x, out, n, EPS, BLOCK=block, **options)


def reference(x):
    return torch.nn.functional.rms_norm(x, x.shape[1:], eps=EPS)
