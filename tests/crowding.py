"""Random kernels with many live tiles, to fill the UB."""

import random

from programs import indented
from support import launched

TERMS = [
    "v",
    "v * v",
    "v * g",
    "v / g",
    "(v - g) * (v - g)",
    "(v > 0).to(tl.float32)",
    "tl.abs(v - g)",
    "tl.exp(v - g)",
    "tl.sigmoid(v) * g",
    "tl.maximum(v, 0.0) * w",
    "tl.where(m, v - g, 0.0)",
    "tl.where(v > 0, v, 0.0)",
    "tl.where(i == n, v, 0.0)",
]
# A strip's width, its spread over the tile, an element's offset, the axis to reduce, and the length of the other.
LAYOUTS = [
    ("BLOCK", "", "i", 0, 0),
    ("BLOCK", "", "i", 0, 0),
    ("BLOCK // 64", "[:, None]", "i * 64 + r[None, :]", 0, 64),
    ("BLOCK // 16", "[None, :]", "r[:, None] * n + i", 1, 16),
]
INNER_LOOPS = ["for c in range(n):", "for c in tl.static_range(2):", "for c in tl.static_range(5):"]


def crowded(seed, block):
    rng = random.Random(seed)
    pick, totals = rng.choice, [f"t{number}" for number in range(rng.randint(1, 5))]
    step, spread, at, axis, across = pick(LAYOUTS)

    def load(address):
        return f"tl.load({address}, mask=m, other=1.0).to(tl.float32)"

    def update(total):
        function = pick(["sum"] * 4 + ["max", "min"])
        result = f"tl.{function}({pick(TERMS)}, {axis})"
        line = f"{total} += {result}" if function == "sum" else f"{total} = tl.{function}imum({total}, {result})"
        return ["if start > 5:", *indented([line])] if rng.random() < 0.2 else [line]

    header = f"for start in range(0, n, {step}):"
    g = pick(["tl.load(out_ptr + 1).to(tl.float32)", load(f"out_ptr + {at}")])
    top = [f"i = start + tl.arange(0, {step}){spread}", "m = i < n", f"g = {g}", f"w = {load('out_ptr + n + i')}"]
    work = [f"v = {load(f'x_ptr + c * n + {at}')}", *(line for total in totals for line in update(total))]
    work = [pick(INNER_LOOPS), *indented(work)] if rng.random() < 0.4 else ["c = 1", *work]
    # An output for each block keeps the lanes at full width.
    work += pick([[], [f"tl.store(out_ptr + start // ({step}), 1.0)"], [f"tl.store(x_ptr + {at}, g + w, mask=m)"]])
    lines = [f"{total} = tl.zeros(({across},), tl.float32)" if across else f"{total} = 0.0" for total in totals]
    lines += [header, *indented(top + work)]
    lines += [f"tl.store(out_ptr + {64 * number}{' + r' * bool(across)}, {t})" for number, t in enumerate(totals)]
    if rng.random() < 0.3:
        lines += [header, *indented([*top, f"tl.store(out_ptr + {at}, {load(f'x_ptr + {at}')} * w, mask=m)"])]
    if rng.random() < 0.3:
        lines = ["for row in range(tl.program_id(0), n, 40):", *indented(["x_ptr += n", *lines])]
    return launched(block, "\n".join([f"r = tl.arange(0, {across})"] * bool(across) + lines))
