"""ARL101 and ARL104: what masked-off lanes hold, and where that matters."""

import pytest
from support import kernel, launched

from ascend_reduce_lint import fix_source, lint_source

LOW = '-float("inf")'
COLS = "i = tl.arange(0, BLOCK)\n"
UNLESS_WHOLE = (
    "even = n % BLOCK == 0\nif even:\n    x = tl.load(x_ptr + i)\nelse:\n    x = tl.load(x_ptr + i, mask=i < n)"
)
HELPERS = """
@triton.jit
def row_max(v):
    return tl.max(v, 0)

@triton.jit
def exp_sum(p, n, B: tl.constexpr):
    j = tl.arange(0, B)
    return tl.sum(tl.exp(tl.load(p + j, mask=j < n)))
"""
NESTED = HELPERS.split("\n\n")[0] + "\n@triton.jit\ndef keep(p, v):\n    tl.store(p, row_max(v))\n"
KEYS = """
d = tl.arange(0, 16)
rows = tl.program_id(0) * 16 + d
q = tl.load(x_ptr + rows[:, None] * 16 + d[None, :], mask=rows[:, None] < n, other=0.0)
total = tl.zeros((16,), tl.float32)
for start in range(0, {stop}, BLOCK):
    keys = start + tl.arange(0, BLOCK)
    k = tl.load(x_ptr + keys[:, None] * 16 + d[None, :], mask=(keys < n)[:, None], other=0.0)
    s = tl.dot(q, tl.trans(k))
    {mask}
    total += tl.sum(tl.exp(s), 1)
tl.store(out_ptr + rows, total, mask=rows < n)
"""
WINDOWS = """
p = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (BLOCK,), (0,))
acc = tl.zeros((BLOCK,), tl.float32)
for start in range(0, n, BLOCK):
    x = tl.load(p, boundary_check=(0,))
    acc += {}
    p = tl.advance(p, (BLOCK,))
tl.store(out_ptr, tl.sum(acc))
"""


def row(result, other="other=0.0", between="", first="", params="", after=""):
    load = f"x = tl.load(x_ptr + i, mask=i < n, {other})"
    return kernel(f"{first}\n{COLS}{load}\n{between}\ntl.store(out_ptr, {result})", params, after=after)


def strips(first="", bounds="0, n, BLOCK", start="start", launch="", params=""):
    body = f"{first}\nfor start in range({bounds}):\n    i = {start} + tl.arange(0, BLOCK)\n"
    body += "    tl.store(out_ptr + start, tl.sum(tl.exp(tl.load(x_ptr + i, mask=i < n))))"
    return kernel(body, params, after=launch and f"\ndef run(x, out, n, m):\n    {launch}\n")


def found(text):
    return [(finding.kernel, finding.code) for finding in lint_source(text, select=["ARL1"])]


BROKEN = [
    row("tl.argmin(x, 0)"),
    row("x.max()", ""),
    kernel(f"{COLS}{UNLESS_WHOLE}\ntl.store(out_ptr, tl.max(x))"),
    row("tl.max(x, 0, return_indices=True)[1]"),
    row("tl.max(tl.abs(x))", f"other={LOW}"),
    row("tl.min(x)", f"other={LOW}"),
    row("tl.sum(x)", "care_padding=False"),
    row("tl.max(tl.abs(x))", "care_padding=False"),
    row("tl.sum((x == 0).to(tl.int32))"),
    row("tl.sum((x == k).to(tl.int32))", "other=0", params="k, "),
    row("tl.sum(tl.where(x < 0.5, 1, 0))"),
    row("tl.sum((x > limit).to(tl.int32))", params="limit, "),
    row("tl.sum(tl.maximum(x, 1e-3))"),
    row("tl.sum(tl.clamp(x, -5.0, 5.0))", f"other={LOW}"),
    row("tl.sum(tl.exp(tl.clamp(x, -5.0, 5.0)))", f"other={LOW}"),
    row("tl.sum(tl.sigmoid(x))"),
    row("tl.sum(x * tl.log(x))"),
    row("tl.sum(tl.exp(x) * x)", f"other={LOW}"),
    row("tl.sum(tl.log(x))"),
    row("tl.sum(1 / x)"),
    row("tl.sum(tl.extra.libdevice.pow(x, n))", "other=1.0"),
    row("tl.sum(tl.exp(x))", f"other={LOW}", "if CAP:\n    x = n * tl.math.tanh(x / n)", params="CAP: tl.constexpr, "),
    row("tl.sum(tl.exp(x - tl.max(x)))"),
    row("tl.softmax(x)"),
    row("0", between="keep(out_ptr, x)", after=NESTED),
    row(
        "s",
        between="if IS_RMS:\n    s = tl.sum(tl.where(i < n, x, 0.0))\nelse:\n    s = tl.sum(x - n)",
        params="IS_RMS, ",
    ),
    row("row_max(x)", after=HELPERS.split("\n\n")[0]),
    kernel("tl.store(out_ptr, exp_sum(x_ptr, n, BLOCK))", after=HELPERS),
    kernel(COLS + "tl.atomic_max(out_ptr, tl.max(tl.load(x_ptr + i, i <= n - 1)))"),
    kernel(KEYS.format(stop="n", mask="pass")),
    kernel(KEYS.format(stop="n", mask="s = tl.where(rows[:, None] < n, s, 0.0)")),
    kernel(KEYS.format(stop="n", mask="s = tl.where(keys[None, :] < n, s, 0.0)")),
    kernel(WINDOWS.format("tl.exp(x)")),
    strips(),
    strips(bounds="tl.cdiv(n, BLOCK)", start="start * BLOCK"),
    strips(bounds="tl.program_id(0) * m, (tl.program_id(0) + 1) * m, BLOCK", params="m, "),
    strips(first="tl.static_assert(BLOCK % 16 == 0)"),
    strips(launch="kernel[(1,)](x, out, 100, 64)"),
    strips(launch="kernel[(1,)](x, out, n, triton.next_power_of_2(n))"),
    strips(launch="assert n % 8 == 0\n    kernel[(1,)](x, out, n, 64)"),
    strips(launch="assert m % 64 == 0\n    kernel[(1,)](x, out, n, 64)"),
    strips(launch="assert n in (64, 96)\n    kernel[(1,)](x, out, n, 64)"),
    strips(launch="kernel[(1,)](x, out, 128, 64)\n    kernel[(1,)](x, out, n, 64)"),
]
HARMLESS = [
    row("tl.sum((x == 0).to(tl.int32)) - tl.sum((i >= n).to(tl.int32))"),
    kernel(f"{COLS}{UNLESS_WHOLE}\nif not even:\n    x = tl.where(i < n, x, {LOW})\ntl.store(out_ptr, tl.max(x))"),
    row("tl.sum(x)", "other=0.0, care_padding=False"),
    row("tl.sum(tl.where(i < n, x, 0.0))", "care_padding=False"),
    row("tl.sum((x != 0).to(tl.int32))"),
    row("tl.sum((x > 0.5).to(tl.int32))"),
    row("tl.sum((x == k).to(tl.int32))", "other=-1", params="k, "),
    row("tl.sum(((x == 0) & (i < n)).to(tl.int32))"),
    row("tl.sum((tl.abs(x) > limit).to(tl.int32))", params="limit, "),
    row("tl.sum(tl.maximum(x, 0.0))"),
    row("tl.sum(tl.clamp(x, -5.0, 5.0))"),
    row("tl.sum(tl.where(x > 0, x * tl.log(x), 0.0))"),
    row("tl.sum(x * tl.log(x + 1e-9))"),
    row("tl.sum(tl.log(x))", "other=1.0"),
    row("tl.sum(x * tl.sigmoid(x))"),
    row("tl.sum(tl.exp(x) - 1)"),
    row("tl.sum(tl.exp(x * n))", f"other={LOW}"),
    row("tl.sum(tl.exp(x - tl.max(x)))", "other=-1e4"),
    row("tl.max(n * tl.math.tanh(x / n))", f"other={LOW}"),
    row("tl.max(tl.clamp(x, -5.0, 5.0))", f"other={LOW}"),
    row("tl.max(tl.maximum(x, 0.0))"),
    row("tl.maximum(tl.max(x), 1e-6)"),
    row("tl.max(x.to(tl.int32))", "other=0"),
    row("tl.load(x_ptr + tl.max(x))", "other=0"),
    row("tl.argmax(tl.abs(x), 0)"),
    row("tl.min(tl.where(x == 0, i, n))"),
    row("tl.sum(tl.where(i >= n, 0.0, tl.exp(x)))"),
    row("tl.sum(tl.where(~(i < n), 0.0, tl.exp(x)))"),
    row("tl.sum(tl.where(i < n - 1, tl.exp(x), 0.0))"),
    row("tl.sum(tl.where(i < k, tl.exp(x), 0.0))", params="k, "),
    row("tl.sum(tl.exp(x + (1 - (i < n)) * low))", params="low, "),
    row("tl.sum(tl.exp(x + tl.where(i < n, 0, low)))", params="low, "),
    row("tl.sum(tl.exp(x) * (i < n).to(tl.float32))"),
    row("tl.sum(tl.where(i < n, tl.exp(x - tl.max(x)), 0.0))"),
    row("tl.sum(tl.exp(x)) - (BLOCK - n)"),
    row("tl.sum(x)", between="unused = tl.sum(tl.exp(x))"),
    row("tl.max(x)", between=f"if not EVEN:\n    x = tl.where(i < n, x, {LOW})", params="EVEN: tl.constexpr, "),
    row("tl.max(x)", between=f"if n < BLOCK:\n    x = tl.where(i < n, x, {LOW})"),
    row("tl.max(x)", first="tl.device_assert(n == BLOCK)"),
    row("tl.max(x)", first="tl.device_assert(n >= BLOCK)"),
    row("tl.max(x)", after="\ndef run(x, out, n):\n    kernel[(1,)](x, out, n, BLOCK=n)\n"),
    row("tl.max(x)", after="\ndef run(x, out):\n    kernel[(1,)](x, out, 100, BLOCK=64)\n"),
    row(f"row_max(tl.where(i < n, x, {LOW}))", after=HELPERS.split("\n\n")[0]),
    kernel("tl.static_assert(n == BLOCK)\ntl.store(out_ptr, exp_sum(x_ptr, n, BLOCK))", after=HELPERS),
    kernel(KEYS.format(stop="n", mask=f"s += tl.where(keys[None, :] < n, 0, {LOW})")),
    kernel(KEYS.format(stop="n", mask=f"s = tl.where(rows[:, None] >= keys[None, :], s, {LOW})")),
    kernel(KEYS.format(stop="tl.program_id(0) * BLOCK", mask="pass")),
    kernel(WINDOWS.format("x * x")),
    kernel(WINDOWS.format("tl.where(tl.arange(0, BLOCK) < n - start, tl.exp(x), 0.0)")),
    strips(first="assert n % BLOCK == 0"),
    strips(first="tl.assume(n % BLOCK == 0)", bounds="tl.cdiv(n, BLOCK)", start="start * BLOCK"),
    strips(bounds="n // BLOCK", start="start * BLOCK"),
    strips(bounds="0, n - BLOCK + 1, BLOCK"),
    strips(bounds="0, n - n % BLOCK, BLOCK"),
    strips(launch="kernel[(1,)](x, out, 128, 64)"),
    strips(launch="kernel[(1,)](x, out, m * 128, 64)"),
    strips(launch="assert n % 128 == 0\n    kernel[(1,)](x, out, n, 64)"),
    strips(launch="assert n % m == 0\n    kernel[(1,)](x, out, n, m)"),
    strips(launch="if n % 64:\n        raise ValueError\n    kernel[(1,)](x, out, n, 64)"),
    strips(launch="if n % 64 == 0:\n        kernel[(1,)](x, out, n, 64)"),
    strips(launch="assert n in (64, 128)\n    kernel[(1,)](x, out, n, triton.next_power_of_2(n))"),
    strips(launch="assert n & (n - 1) == 0\n    kernel[(1,)](x, out, n, triton.next_power_of_2(n))"),
    row("tl.max(x)", after="""
        @triton.jit
        def first(x_ptr, mid_ptr):
            tl.store(mid_ptr + tl.program_id(0), tl.max(tl.abs(tl.load(x_ptr + tl.arange(0, 64)))))

        def run(x, mid, out, n):
            first[(n,)](x, mid)
            kernel[(1,)](mid, out, n, 64)
    """),
]  # fmt: skip


@pytest.mark.parametrize("text", BROKEN, ids=range(len(BROKEN)))
def test_padding_that_changes_the_result(text):
    assert found(text) == [("kernel", "ARL101")], text


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_padding_that_does_not(text):
    assert found(text) == found(fix_source(text).text) == [], text


@pytest.mark.parametrize(
    ("text", "path", "repair"),
    [
        (row("tl.max(x)", ""), "`x` (line 9)", 'tl.load(x_ptr + i, mask=i < n, other=float("-inf"))'),
        (
            row("tl.sum(c * c)", between="c = x - tl.sum(x) / n"),
            "`x` (line 9) -> `c` (line 10)",
            "tl.store(out_ptr, tl.sum(tl.where(i < n, c * c, 0)))",
        ),
        (
            kernel(KEYS.format(stop="n", mask="pass")),
            "`k` (line 14) -> `s` (line 15)",
            "total += tl.sum(tl.where((keys < n)[None, :], tl.exp(s), 0), 1)",
        ),
        (
            kernel("acc = tl.zeros((BLOCK,), tl.float32)\nLOOP\n    acc += x - n\ntl.store(out_ptr, tl.sum(acc))"),
            "`x` (line 11) -> `acc` (line 12)",
            "acc += tl.where(i < n, x - n, 0)",
        ),
        (
            row("tl.sum((x == n).to(tl.int32))", "other=0"),
            "`x` (line 9)",
            "tl.store(out_ptr, tl.sum(tl.where(i < n, (x == n).to(tl.int32), 0)))",
        ),
        (
            kernel(
                f"{COLS}k = tl.load(x_ptr + i[:, None] * 8 + tl.arange(0, 8), mask=i[:, None] < n)\n"
                "tl.store(out_ptr, tl.sum(tl.exp(tl.sum(k * n, 1))))"
            ),
            "`k` (line 9)",
            "tl.store(out_ptr, tl.sum(tl.where(i < n, tl.exp(tl.sum(k * n, 1)), 0)))",
        ),
    ],
)
def test_the_path_and_the_repair(text, path, repair):
    (finding,) = lint_source(text, select=["ARL1"])
    assert finding.message.endswith(path)
    assert (finding.help, finding.fix) == (f"Write `{repair}`", None)


@pytest.mark.parametrize("term", ["x + 1", "x.to(tl.float32) + 1"], ids=["guarded", "plain"])
def test_a_noqa_outlives_the_fix_that_moves_its_reduction(term):
    text = launched(64, f"total = 0.0\nLOOP\n    total += tl.sum({term})  # noqa: ARL101\ntl.store(out_ptr, total)")
    result = fix_source(text)
    assert result.fixed and not result.remaining and found(text.replace("noqa", "")) == [("kernel", "ARL101")]


def test_a_repair_names_nothing_that_the_kernel_lacks():
    (finding,) = lint_source(kernel(WINDOWS.format("tl.exp(x)")), select=["ARL1"])
    assert finding.help.startswith("Put 0 in those lanes")


SOFTMAX = """
d = tl.arange(0, 16)
rows = tl.program_id(0) * 16 + d
top = tl.full((16,), {start}, tl.float32)
total = tl.zeros((16,), tl.float32)
for start in range({first}, n, BLOCK):
    keys = start + tl.arange(0, BLOCK)
    s = tl.load(x_ptr + rows[:, None] * n + keys[None, :], mask=keys[None, :] < n, other=-float("inf"))
    {mask}
    new = tl.maximum(top, tl.max(s, 1))
    {guard}
    total = total * tl.exp(top - new) + tl.sum(tl.exp(s - new[:, None]), 1)
    top = new
tl.store(out_ptr + rows, top + tl.log(total))
"""
WINDOW = f"s = tl.where(rows[:, None] - keys[None, :] < w, s, {LOW})"
LOADED = "keep = tl.load(out_ptr + keys, mask=keys < n, other=0)\n    "


def softmax(mask, start=LOW, first="0", guard="pass", after=""):
    return kernel(SOFTMAX.format(mask=mask, start=start, first=first, guard=guard), "w, ", after=after)


@pytest.mark.parametrize(
    "text",
    [
        softmax(WINDOW),
        softmax("if w > 0:\n        " + WINDOW),
        softmax(f"s = tl.where(tl.abs(rows[:, None] - keys[None, :]) <= w, s, {LOW})"),
        softmax(f"s = tl.where(w < tl.abs(keys[None, :] - rows[:, None]), {LOW}, s)"),
        softmax(f"s += tl.where((keys[None, :] > rows[:, None]) | (keys[None, :] < rows[:, None] - w), {LOW}, 0.0)"),
        softmax(LOADED + f"s = tl.where(keep[None, :] != 0, s, {LOW})"),
        softmax(LOADED + f"s = tl.where(keep[None, :] == 0, {LOW}, s)"),
        softmax(LOADED + f"s = tl.where(keep[None, :] > 0, s, {LOW})"),
        softmax(LOADED + f"s = tl.where(keep.to(tl.int1)[None, :], s * n, {LOW})"),
    ],
)
def test_a_block_that_can_be_empty(text):
    (finding,) = lint_source(text, select=["ARL1"])
    assert (finding.code, finding.help) == ("ARL104", "Write `top = tl.full([16], -1e30, tl.float32)`")


@pytest.mark.parametrize(
    "text",
    [
        softmax("pass"),
        softmax(f"s = tl.where(rows[:, None] >= keys[None, :], s, {LOW})"),
        softmax(f"s = tl.where(keys[None, :] >= 1, s, {LOW})"),
        softmax(f"s = tl.where((rows[:, None] - keys[None, :] < w) | (keys[None, :] < 4), s, {LOW})"),
        softmax(f"s = tl.where(keys[None, :] >= w, s, {LOW})", first="w // BLOCK * BLOCK"),
        softmax(WINDOW.replace(LOW, "-1e6")),
        softmax(WINDOW, start="-1e30"),
        softmax(WINDOW, guard=f"new = tl.where(new == {LOW}, 0.0, new)"),
        softmax(WINDOW, guard=f"new = tl.where(new > {LOW}, new, 0.0)"),
        softmax(WINDOW, guard="new = tl.maximum(new, -1e20)"),
        softmax("if w > 0:\n        " + WINDOW, after="\ndef run(x, n):\n    kernel[(1,)](x, x, n, 0, 64)\n"),
        softmax(LOADED + "s = s + tl.where(keep[None, :] != 0, 0.0, -1e9)"),
    ],
)
def test_blocks_that_cannot_be_or_may_be_empty(text):
    assert found(text) == []
