"""Score the time model against launches that were timed on an NPU: `python -m benchmarks.published_times`.

The shapes, tiles and times are from mindspore-ai/akg at 6ec75bdf7 (Apache-2.0): `reduction_mean_009.md`,
`reduction_mean_002.md`, `reduction_sum_010.md` and `reduction_amin_005.md`. The kernels follow their descriptions.
"""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from __future__ import annotations

import statistics

import torch
import triton
import triton.language as tl

from ascend_reduce_lint import estimate

Pairs = dict[str, list[tuple[float, float]]]  # by kernel: modelled and published microseconds


@triton.jit
def tile(x_ptr, rows, columns, stride, m, n):
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    return tl.load(x_ptr + rows[:, None] * stride + columns[None, :], mask=inside, other=0.0)


@triton.jit
def mean_of_rows(x_ptr, out_ptr, stride, m, n, PER_PROGRAM: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    for group in range(0, PER_PROGRAM, BM):
        rows = tl.program_id(0) * PER_PROGRAM + group + tl.arange(0, BM)
        sums = tl.zeros((BM,), dtype=tl.float32)
        for left in range(0, n, BN):
            sums += tl.sum(tile(x_ptr, rows, left + tl.arange(0, BN), stride, m, n), 1)
        tl.store(out_ptr + rows, sums / n, mask=rows < m)


@triton.jit
def mean_of_columns(x_ptr, out_ptr, stride, m, n, BM: tl.constexpr, BN: tl.constexpr):
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    sums = tl.zeros((BM, BN), dtype=tl.float32)
    for top in range(0, m, BM):
        sums += tile(x_ptr, top + tl.arange(0, BM), columns, stride, m, n)
    tl.store(out_ptr + columns, tl.sum(sums, 0) / m, mask=columns < n)


@triton.jit
def sum_of_rows(x_ptr, out_ptr, stride, m, n, BM: tl.constexpr, BN: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    sums = tl.zeros((BM, BN), dtype=tl.float32)
    for left in range(0, n, BN):
        sums += tile(x_ptr, rows, left + tl.arange(0, BN), stride, m, n)
    tl.store(out_ptr + rows, tl.sum(sums, 1), mask=rows < m)


@triton.jit
def minimum(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + places, mask=places < n, other=float("inf"))
    tl.atomic_min(out_ptr, tl.min(x))  # into fp32, since triton-ascend 3.6 has none for fp16


# The kernel, its input's dtype, its run-time arguments, and the microseconds at each grid and tile.
PUBLISHED = (
    (
        mean_of_rows,
        torch.float32,
        (8192, 1000, 8192),
        {(20, 50, 25, 512): 28.64, (40, 25, 4, 4096): 16.54, (40, 25, 25, 512): 16.00, (50, 20, 20, 512): 25.86},
    ),
    (
        mean_of_columns,
        torch.float32,
        (4096, 1024, 4096),
        {(16, 64, 256): 13.32, (40, 128, 103): 35.12, (32, 128, 128): 9.98, (64, 256, 64): 13.33}
        | {(128, 512, 32): 22.22},
    ),
    (
        sum_of_rows,
        torch.float32,
        (2048, 65536, 2048),
        {(1024, 64, 256): 700.42, (2048, 32, 512): 695.08, (4096, 16, 1024): 685.65, (8192, 8, 2048): 686.89}
        | {(16384, 4, 2048): 743.83},
    ),
    (
        minimum,
        torch.float16,
        (65536,),
        {(4, 16384): 2.47, (8, 8192): 2.21, (32, 2048): 2.92, (40, 1639): 3.44, (128, 512): 6.70},
    ),
)


def pairs() -> Pairs:
    found: Pairs = {}
    for kernel, dtype, numbers, times in PUBLISHED:
        x, out = torch.empty(0, dtype=dtype, device="meta"), torch.empty(0, device="meta")
        for (programs, *sizes), published in times.items():
            modelled = estimate(kernel, (programs,))(x, out, *numbers, *sizes)
            assert modelled.microseconds, modelled.reason
            found.setdefault(kernel.fn.__name__, []).append((modelled.microseconds, published))
    return found


def score(found: Pairs) -> tuple[list[float], float]:
    """Each launch's error, and the most that is lost by taking the tile that the model ranks first."""
    errors = [max(pair) / min(pair) - 1 for own in found.values() for pair in own]
    return errors, max(min(own)[1] / min(published for _, published in own) - 1 for own in found.values())


if __name__ == "__main__":
    for name, own in (found := pairs()).items():
        print(name, *(f"{modelled:.2f} ({published})" for modelled, published in own))
    errors, regret = score(found)
    print(f"modelled (published) us: median error {statistics.median(errors):.0%}, worst {max(errors):.0%}", end="")
    print(f"; the first choice is at most {regret:.0%} slower than the best")
