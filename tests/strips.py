"""Random strip loops at blocks too large for lanes. In about half of them the block means something."""

import random

from programs import indented
from support import IMPORTS

MODULE = """{imports}

@triton.jit
def kernel(x_ptr, y_ptr, out_ptr, first, n, blocks, R: tl.constexpr, BLOCK: tl.constexpr):
{body}


def launch(x, y, out, first, n, block):
    kernel[(1,)](x, y, out, first, n, triton.cdiv(n, block), R={rows}, BLOCK=block)


def run():
    torch.manual_seed({seed})
    data, outputs = torch.randint(-3, 4, (200_000,)).float(), []
    for n, block in {sizes}:
        outputs += [data.clone(), torch.zeros(200_000), torch.zeros(64)]
        launch(*outputs[-3:], 5, n, block)
    return outputs
"""
# The lines before the loop, its header, the lines that give `cols`, and those that end its body.
WALKS = {
    "stepped": ([], "for start in range(0, n, BLOCK):", ["cols = start + LANES"], []),
    "from an offset": ([], "for start in tl.range(first, n, BLOCK):", ["cols = LANES + start"], []),
    "counted": ([], "for i in range(tl.cdiv(n, BLOCK)):", ["start = i * BLOCK", "cols = start + LANES"], []),
    "counted before": (
        ["count = (n + BLOCK - 1) // BLOCK"],
        "for i in range(0, count):",
        ["start = BLOCK * i", "cols = start + LANES"],
        [],
    ),
    "counted by the caller": ([], "for i in range(blocks):", ["start = i * BLOCK", "cols = start + LANES"], []),
    "from the second block": ([], "for i in range(1, blocks):", ["start = i * BLOCK", "cols = start + LANES"], []),
    "bumped": (["cols = LANES"], "for start in range(0, n, BLOCK):", [], ["cols += BLOCK"]),
    "while": (["start = 0"], "while start < n:", ["cols = start + LANES"], ["start += BLOCK"]),
    "overlapping": ([], "for start in range(0, n, BLOCK - 8):", ["cols = start + LANES"], []),
    "skipping": ([], "for start in range(0, n, 2 * BLOCK):", ["cols = start + LANES"], []),
}
MASKS = ["cols < n", "cols < n", "n > cols", "LANES < n - start", "cols <= n", "cols < n - 3", "cols < 30000", None]
PLAIN = [
    "x",
    "x * x",
    "tl.abs(x)",
    "x + 1",
    "x * first",
    "tl.where(x > 0, x, 0.0)",
    "x * (COLS % 3)",
    "tl.exp(x) * 0 + 1",
]
BY_BLOCK = ["x * (WIDE % 7)", "x + start % 5", "x * tl.load(x_ptr + start)", "x * (BLOCK // 512)", "x - tl.max(x)"]
EXTRAS = [
    "tl.store(y_ptr + AT, x * 2 MASKED)",
    "tl.store(x_ptr + AT, x + 1 MASKED)",
    "tl.atomic_add(y_ptr + AT, x MASKED)",
    "x += tl.atomic_add(y_ptr + AT * 0, x * 0 + 1 MASKED)",
    "tl.store(x_ptr + AT + 4100, x + 1 MASKED)",
    "tl.store(y_ptr + start // BLOCK, tl.load(x_ptr + start))",
    "tl.store(y_ptr + start // BLOCK, 1.0)",
    "x += tl.load(x_ptr + AT + 1 MASKED)",
    "x = x * tl.load(x_ptr + WIDE)",
    "x = tl.cumsum(x, AXIS) * 0.125",
    "trips += 1",
    "if start < 5000:\n    x = x * 2",
    "if first > 1:\n    x = x * 2",
]
INNER_LOOPS = [
    "for row in range(3):",
    "for row in range(first - 2):",
    "for row in tl.static_range(2):",
    "for row in range(start % 3 + 1):",
    "for row in range(BLOCK // 2048):",
]


def strip(seed):
    rng = random.Random(seed)
    pick, rows = rng.choice, rng.choice([0, 0, 4])
    across = rows and rng.random() < 0.5  # the strip is the first axis
    spread = "[:, None]" if across else "[None, :]" if rows else ""
    before, header, top, end = WALKS[pick(list(WALKS))]
    function, start, other = pick([("sum", "0.0", "0.0")] * 4 + [("max", "-9.0", pick(['-float("inf")', "0.0"]))])
    mask = pick(MASKS)
    masked = f", mask=({mask}){spread}" if mask else ""
    load = f"x = tl.load(x_ptr + AT{masked}{f', other={other}' if mask else ''})"
    if not rows and rng.random() < 0.15:
        window = "tl.make_block_ptr(x_ptr, (n,), (1,), ({},), (BLOCK,), (0,))"
        moves = rng.random() < 0.5
        before, end = (
            [*before, f"window = {window.format(0)}"],
            [*end, *["window = tl.advance(window, (BLOCK,))"] * moves],
        )
        load = (
            f'x = tl.load({"window" if moves else window.format("start")}, boundary_check=(0,), padding_option="zero")'
        )
    result = f"tl.{function}({pick(PLAIN if rng.random() < 0.8 else BY_BLOCK)}, AXIS)"
    update = f"total += {result}" if function == "sum" else f"total = tl.maximum(total, {result})"
    extras = pick(EXTRAS).split("\n") if rng.random() < 0.45 else []
    work = [load + pick(["", ".to(tl.float32)"]), *extras, update]
    if rng.random() < 0.3:
        shifted = (line.replace("_ptr + AT", "_ptr + row * 1500 + AT") for line in work)
        work = [pick(INNER_LOOPS), *indented(shifted if rng.random() < 0.7 else ["if row != 1:", *indented(shifted)])]
    loop = [header, *indented([*top, *work, *end])]
    if rng.random() < 0.15 and not before:
        loop = ["for _ in range(first - 3):", *indented(loop)]
    second = [
        "for start in range(0, n, BLOCK):",
        "    tl.store(y_ptr + 100000 + start + LANES, 1.0, start + LANES < n)",
    ]
    hoisted = rng.random() < 0.5
    lines = [
        *["lanes = tl.arange(0, BLOCK)"] * hoisted,
        *["rows = tl.arange(0, R)"] * bool(rows),
        f"total = tl.full((R,), {start}, tl.float32)" if rows else f"total = {start}",
        "trips = 0",
        *before,
        *loop,
        *second * (rng.random() < 0.3),
        f"tl.store(out_ptr{' + rows' * bool(rows)}, total + trips)",
    ]
    at = "cols[:, None] * R + rows[None, :]" if across else "rows[:, None] * 40000 + cols[None, :]" if rows else "cols"
    body = "\n".join(indented(lines))
    words = {
        "WIDE": f"LANES{spread}",
        "COLS": f"cols{spread}",
        " MASKED": masked,
        "AXIS": str(int(bool(rows) and not across)),
    }
    for word, code in (words | {" AT": f" {at}", "LANES": "lanes" if hoisted else "tl.arange(0, BLOCK)"}).items():
        body = body.replace(word, code)
    blocks = [size // (rows or 1) for size in rng.sample([2048, 4096, 6144, 8192, 10240, 12288, 14336], 3)]
    sizes = [(rng.randint(1, 2) * pick([block, 4096, 2048]) + pick([-1, 0, 1, 777]), block) for block in blocks]
    return MODULE.format(imports=IMPORTS, seed=seed, body=body, rows=rows or 1, sizes=[*sizes, (0, blocks[0])])
