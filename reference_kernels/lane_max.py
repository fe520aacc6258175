"""The maximum of each row, as the usual advice writes it: a lane accumulator that `tl.maximum` updates."""

import torch
import triton
import triton.language as tl

LAYOUT = "rows"
RULES = ("ARL006",)


@triton.jit
def lane_max_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    x_ptr += row * n
    lanes = tl.full((BLOCK,), -float("inf"), tl.float32)
    for start in range(0, n, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
        lanes = tl.maximum(lanes, x)
    tl.store(out_ptr + row, tl.max(lanes))


def launch(x, out, block, **options):
    assert block <= 4096
    rows, n = x.shape
    lane_max_kernel[(rows,)](x, out, n, BLOCK=block, **options)


def reference(x):
    return x.nan_to_num(-torch.inf, torch.inf, -torch.inf).amax(1)


def baseline(x):
    return x.amax(1)
