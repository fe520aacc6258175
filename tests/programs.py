"""Arbitrary loop bodies, not built to be deferrable. One seed always gives one kernel.

Every name holds the totals' dtype and shape, so most mixes of statements compile.
"""

import random

from support import IMPORTS

MODULE = """{imports}

@triton.jit
def kernel(x_ptr, out_ptr, n, limit, w, F: tl.constexpr, G: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.arange(0, 4)
    a = {start}
    b = {zero}
{loop}
{body}
    tl.store(out_ptr + {place}, a)
    tl.store(out_ptr + 4 + {place}, b)


def run():
    torch.manual_seed({seed})
    kinds = torch.{data}, torch.{total}
    x = ({values}).to(kinds[0])
    {special}
    outputs = []
    for n, flags in ((88, (True, False)), (88, (False, True)), (0, (True, True)), (20, (False, False))):
        outputs.append(torch.full((16,), {stored}).to(kinds[1]))
        kernel[(1,)](x, outputs[-1], n, 40, {scale}, *flags, BLOCK=32)
    return outputs
"""
# Each is exact in its dtype, so that only a wrong rewrite can differ. The large ones wrap, or cancel within a block.
SMALL = "torch.randint(-8, 9, (400,))"
LARGE = "torch.randint(-8, 9, (400,)) + torch.tensor([2**25, -(2**25)] * 200)"
HUGE = "torch.randint(2**29, 2**30, (400,))"
TYPES = [
    *[("float32", "float32", f"{SMALL} / 4")] * 8,
    *[("float16", "float32", f"{SMALL} / 4"), ("int32", "int32", HUGE)] * 2,
    *(("int8", total, "torch.randint(-128, 128, (400,))") for total in ("int32", "int64", "float32", "int8")),
    *(("int32", "float32", LARGE), ("int32", "int64", HUGE), ("int64", "int64", f"{HUGE} * 64")),
    *(("uint8", "int64", "torch.randint(0, 256, (400,))"), ("float32", "int32", f"{SMALL} / 4")),
]
LOOPS = [
    *[["for start in range(0, n, BLOCK):"]] * 3,
    ["for start in tl.static_range(0, 96, BLOCK):"],
    ["for step in range(tl.cdiv(n, BLOCK)):", "    start = step * BLOCK"],
    ["start = -BLOCK", "while start + BLOCK < n:", "    start += BLOCK"],
]


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.data, self.total, self.values = self.pick(*TYPES)
        self.floats = "float" in self.total
        self.by_row = self.chance(0.3)
        self.operator = self.pick("sum", "sum", "sum", "max", "min")
        self.partials, self.versions = [], []

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def constant(self, number):
        return f"tl.full(({'4,' * self.by_row}), {number}, tl.{self.total})"

    def test(self):
        return self.pick("start < limit", "start > 0", "limit > 50", "start != 32")

    def condition(self):
        return self.pick("F", "G", "not F", "F and G", self.test(), self.test(), self.test())

    def choice(self, left, right):
        if self.by_row and self.chance(0.3):
            return f"tl.where({self.pick('rows < 2', 'rows * 32 != start')}, {left}, {right})"
        if self.chance(0.5):
            return f"tl.where({self.test()}, {left}, {right})"
        return f"({left} if {self.condition()} else {right})"

    def cast(self, value):
        through = self.pick("int32", "int64", "int8", "float32", "float32", self.total)
        return f"({value}).to(tl.{through}).to(tl.{self.total})"

    def reduction(self):
        operator = self.operator if self.chance(0.93) else self.pick("sum", "max", "min")
        tiles = ["x", "x", "tl.abs(x)", "tl.where(x > 0, x, 1)", *["x * x"] * (SMALL + " /" in self.values)]
        call = f"tl.{operator}({self.pick(*tiles)}{', 1' * self.by_row})"
        # Where promotion alone would not give the totals' dtype, every name needs a cast to have it.
        return call if self.data == self.total != "int8" else f"{call}.to(tl.{self.total})"

    def partial(self):
        if self.partials and self.chance(0.35):
            return self.pick(*self.partials)
        if self.chance(0.68):
            return self.reduction()
        scales = ["* w", "* 2", "* -2", "+ 1", "- w", *["/ 4.0", "* start"] * self.floats]
        return self.pick(
            lambda: f"({self.partial()} {self.pick(*scales)})",
            lambda: f"(-{self.partial()})",
            lambda: self.combined(self.partial(), self.partial()),
            lambda: self.choice(self.partial(), self.partial()),
            lambda: self.choice(self.partial(), self.constant(self.pick(0, 1))),
            lambda: self.cast(self.partial()),
        )()

    def combined(self, old, new):
        if self.operator == "sum":
            fused = [f"tl.fma({new}, w, {old})"] * self.floats
            return self.pick(f"({old} + {new})", f"({new} + {old})", f"({old} - {new})", *fused)
        function, sign = f"tl.{self.operator}imum", ">" if self.operator == "max" else "<"
        selects = [f"tl.where({new} {sign} {old}, {new}, {old})", f"tl.where({old} {sign} {new}, {old}, {new})"]
        return self.pick(f"{function}({old}, {new})", f"{function}({new}, {old})", self.pick(*selects))

    def update(self):
        if self.versions and self.chance(0.6):
            new = self.pick(*self.versions)
            return f"a = {self.pick(new, self.choice(new, 'a'), self.choice(new, self.pick(*self.versions)))}"
        if self.chance(0.1):
            return f"a, b = {self.combined('a', self.partial())}, {self.combined('b', self.partial())}"
        total = self.pick(*"aaab")
        new = self.combined(total, self.partial())
        return f"{total} = {self.choice(new, total) if self.chance(0.12) else new}"

    def other(self):
        place = "rows" if self.by_row else "0"
        return self.pick(
            f"a = {self.cast('a')}",
            f"a = a * {self.pick('w', '0.5' if self.floats else '2')}",
            "b = a",
            "x = x + x",
            f"a = {self.constant(1)}",
            f"tl.store(out_ptr + 8 + {place}, {self.pick('a', *self.partials)})",
            f"a = {self.combined('a', self.constant(2))}",
            f"b = b.to({self.pick('a', *self.partials)}.dtype)",
        )

    def statements(self, depth):
        roll = self.random.random()
        if roll < 0.28 and not depth:
            names, stem = (self.partials, "p") if roll < 0.2 else (self.versions, "new")
            value = self.partial() if names is self.partials else self.combined("a", self.partial())
            names.append(f"{stem}{len(names)}")
            return [f"{names[-1]} = {value}"]
        if roll < 0.4 and self.partials:
            return [f"{self.pick(*self.partials)} = {self.partial()}"]
        if roll < 0.58 and depth < 2:
            arms = [f"if {self.condition()}:", *[f"elif {self.condition()}:"] * self.chance(0.2)]
            arms += ["else:"] * self.chance(0.5)
            return [line for arm in arms for line in (arm, *indented(self.statements(depth + 1)))]
        if roll < 0.63 and not depth:
            return [f"for k in {self.pick('range(2)', 'tl.static_range(2)')}:", *indented(self.statements(1))]
        return [self.other() if roll < 0.72 else self.update()]

    def module(self):
        body = [line for _ in range(self.random.randint(0, 3)) for line in self.statements(0)] + [self.update()]
        body += self.statements(0) if self.chance(0.2) else []
        low, high = ('float("-inf")', 'float("inf")') if self.floats else (-100, 100)
        start = self.constant(self.pick({"sum": 0, "max": low, "min": high}[self.operator], 3))
        place = "rows" if self.by_row else "0"
        offsets, mask = ("rows[:, None] * 100 + cols[None, :]", "cols[None, :]") if self.by_row else ("cols", "cols")
        load = ["cols = start + tl.arange(0, BLOCK)", f"x = tl.load(x_ptr + {offsets}, mask={mask} < n, other=0)"]
        specials = ["x[5] = torch.nan", "x[:64] = torch.nan", "x[40] = torch.inf", "x[:] = torch.nan"]
        special = self.floats and "float" in self.data and self.operator != "sum" and self.chance(0.5)
        return MODULE.format(
            imports=IMPORTS,
            seed=self.seed,
            start=f"tl.load(out_ptr + {place})" if self.chance(0.2) else start,
            zero=self.constant(0),
            loop="\n".join(indented(self.pick(*LOOPS))),
            body="\n".join(indented(indented(load + body))),
            place=place,
            data=self.data,
            total=self.total,
            values=self.values,
            special=self.pick(*specials) if special else "",
            stored="torch.nan" if special and self.chance(0.5) else 2,
            scale=0.5 if self.floats else 3,
        )


def program(seed):
    return Writer(seed).module()
