"""Fix mutated kernels, and report any that crash the linter, hang it, or do not settle.

python -m benchmarks.fuzz CORPUS SECONDS [SEED]
"""

from __future__ import annotations

import ast
import random
import re
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from ascend_reduce_lint import fix_source
from ascend_reduce_lint.source.reading import may_hold_kernel

SLOW_SECONDS = 5
TOKEN = re.compile(r"\w+|[-+*/<>=&|^%!]+")
WORDS = """0 1 -1 None True 1e999 2**99999 () [] ... x tl tl.sum max if not and + - * / // += -= *= = == < > , ; :
    lambda:0 (y:=1) *a **k f"{x}" "s" tl.float16 x.shape x.dtype x[0] x[None] range sum where""".split()  # noqa: SIM905
LINES = ["pass", "break", "return", "del x", "global q", "assert x", "x: int", "if x: continue", "a = b = 0", "# c"]


def mutated(text: str, rows: list[int], chance: random.Random) -> str:
    lines = text.split("\n")
    for _ in range(chance.randint(1, 4)):
        row, other = (min(max(chance.choice(rows) + chance.randint(-12, 4), 0), len(lines) - 1) for _ in range(2))
        row = chance.randrange(len(lines)) if chance.random() < 0.15 else row
        line, kind = lines[row], chance.random()
        indent, tokens = line[: len(line) - len(line.lstrip())], list(TOKEN.finditer(line))
        if kind < 0.55 and tokens:
            old, new = chance.choice(tokens), chance.choice([*WORDS, *TOKEN.findall(lines[other]) * 4])
            lines[row] = line[: old.start()] + new + line[old.end() :]
        elif kind < 0.7:
            lines.insert(row, indent + chance.choice([*LINES, *[lines[other].strip()] * 8]))
        elif kind < 0.8 and row + 1 < len(lines):
            lines[row : row + 2] = [line + chance.choice(["; ", " ", "; \\\n"]) + lines[row + 1].strip()]
        elif kind < 0.9:
            lines[row] = (
                f"{indent}{chance.choice(['if x:', 'for q in range(3):', 'with x:', 'while x:'])} {line.strip()}"
            )
        else:
            del lines[row]
    return "\n".join(lines)


def trial(text: str, path: Path) -> str:
    try:
        ast.parse(text)
    except SyntaxError:
        return "not Python"
    start = time.monotonic()
    result = fix_source(text, path=path, select=["ALL"], unsafe_fixes=True)
    assert time.monotonic() - start < SLOW_SECONDS, "slow"
    assert not any(finding.fix for finding in result.remaining), "the fixes did not settle"
    return "fixed" if result.fixed else "left"


def main(corpus: Path, seconds: float, seed: int) -> int:
    texts = {
        path: path.read_text(encoding="utf-8")
        for path in sorted(corpus.rglob("*.py"))
        if may_hold_kernel(path.read_bytes())
    }
    found = {
        path: fix_source(text, path=path, select=["ALL"]).found for path, text in texts.items() if len(text) < 20_000
    }
    seeds = [(path, [finding.span.row for finding in findings]) for path, findings in found.items() if findings]
    counts: Counter[str] = Counter()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        chance = random.Random(seed := seed + 1)
        path, rows = chance.choice(seeds)
        try:
            counts[trial(mutated(texts[path], rows, chance), path)] += 1
        except Exception as error:
            counts["FAILED"] += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed}, {path.name}: {error!r} at {Path(frame.filename).name}:{frame.lineno}", flush=True)
    print(dict(counts))
    return int(counts["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 0))
