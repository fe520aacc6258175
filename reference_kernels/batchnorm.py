"""Batch normalisation of [images, channels, pixels], with the statistics of the batch."""

import torch
import triton
import triton.language as tl

LAYOUT = "batch"
EPS = 1e-5


@triton.jit
def batchnorm_kernel(x_ptr, out_ptr, images, channels, n, eps, BLOCK: tl.constexpr):
    x_ptr += tl.program_id(0) * n
    out_ptr += tl.program_id(0) * n
    total = 0.0
    for image in range(images):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + image * channels * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            total += tl.sum(x)
    mean = total / (images * n)
    squares = 0.0
    for image in range(images):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + image * channels * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            centred = tl.where(cols < n, x - mean, 0.0)
            squares += tl.sum(centred * centred)
    scale = 1 / tl.sqrt(squares / (images * n) + eps)
    for image in range(images):
        for start in range(0, n, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            x = tl.load(x_ptr + image * channels * n + cols, mask=cols < n, other=0.0).to(tl.float32)
            tl.store(out_ptr + image * channels * n + cols, (x - mean) * scale, mask=cols < n)


def launch(x, out, block, **options):
    images, channels, n = x.shape
    batchnorm_kernel[(channels,)](x, out, images, channels, n, EPS, BLOCK=block, **options)


def reference(x):
    return torch.nn.functional.batch_norm(x, None, None, training=True, eps=EPS)
