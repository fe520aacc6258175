"""Random kernels for the property test. One seed always gives one kernel."""

import random
import textwrap
from typing import NamedTuple

from support import IMPORTS

COMBINERS = "".join(
    f"\n\n@triton.jit\ndef {name}(a, b):\n    return a {op} b\n" for name, op in (("times", "*"), ("both", "&"))
)
# operator: (reduction, float identity, integer identity, ways to update {t} with {r})
OPERATORS = {
    "sum": ("sum", "0.0", "0", ["{t} += {r}", "{t} -= {r}", "{t} = {t} + {r}", "{t} = {r} + {t}", "{t} += {r} + 2"]),
    "max": ("max", '-float("inf")', "-100", ["{t} = tl.maximum({t}, {r})", "{t} = tl.maximum({r}, {t})"]),
    "min": ("min", 'float("inf")', "100", ["{t} = tl.minimum({t}, {r})", "{t} = tl.minimum(tl.minimum({r}, 2), {t})"]),
    "product": ("times", "1.0", "1", ["{t} *= {r}", "{t} = {r} * {t}"]),
    "xor": ("xor_sum", None, "0", ["{t} ^= {r}"]),
    "or": ("reduce_or", None, "0", ["{t} |= {r}", "{t} = {r} | {t}"]),
    "and": ("both", None, "-1", ["{t} &= {r}"]),
}
NEAR_MISSES = ("stored", "reused", "overwritten", "nonlinear", "mismatched", "feeds back", "varying scale")


class Generated(NamedTuple):
    text: str
    near_miss: bool


def indented(lines):
    return [f"    {line}" for line in lines]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.seed = seed
        self.family = self.pick(*["plain"] * 7, "near miss", "near miss", "rescale", "search")
        special = {"rescale": ["sum"], "search": ["max", "min"], "near miss": ["sum", "max"]}
        self.operator = self.pick(*special.get(self.family, [*OPERATORS, "sum", "sum", "sum", "max", "min"]))
        self.function, float_identity, int_identity, self.updates = OPERATORS[self.operator]
        self.floats = float_identity is not None and (self.family == "rescale" or self.chance(0.7))
        self.identity = float_identity if self.floats else int_identity
        if self.floats:
            self.data = self.pick("float32", "float32", "float16")
            self.total = (
                "float16" if self.data == "float16" and self.operator == "sum" and self.chance(0.3) else "float32"
            )
        else:
            self.data = self.pick("int32", "int32", "int64", "int8" if self.operator in ("sum", "max") else "int32")
            self.total = "int64" if self.data == "int64" or self.chance(0.15) else "int32"
        self.dims = self.pick(["B"], ["B"], ["M", "B"], ["B", "M"], ["M", "B", "K"])
        rank, self.along = len(self.dims), self.dims.index("B")
        whole = self.family != "search" and self.operator not in ("or", "product", "and") and self.chance(0.25)
        self.axis = (
            None if whole else self.pick(self.along, self.along - rank) if self.family != "search" else self.along
        )
        if self.axis and self.operator not in ("sum", "max", "min"):
            self.axis %= rank  # the interpreter's general reduction gets negative axes wrong
        self.keep_dims = rank > 1 and not whole and self.family != "search" and self.chance(0.25)
        kept = [dim if dim != "B" else "1" for dim in self.dims if dim != "B" or self.keep_dims]
        self.shape = [] if whole else kept

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def reduction(self, operand):
        axis = [] if self.axis is None else [self.pick(f"{self.axis}", f"axis={self.axis}")]
        options = ["keep_dims=True"] * self.keep_dims
        if self.function in ("times", "both"):
            return f"tl.reduce({', '.join([operand, *axis, f'combine_fn={self.function}', *options])})"
        if self.function in ("sum", "max", "min") and self.chance(0.2):
            return f"({operand}).{self.function}({', '.join(axis + options)})"
        return f"tl.{self.function}({', '.join([operand, *axis, *options])})"

    def start(self, name, dtype=None):
        dtype, shape = dtype or self.total, f"({''.join(f'{dim}, ' for dim in self.shape)})"
        value = self.pick(self.identity, self.identity, "3.0" if self.floats else "3")
        if self.chance(0.2):
            return f"{name} = tl.load(start_ptr + {self.positions()})"
        if not self.shape and dtype in ("float32", "int32") and self.chance(0.7):
            return f"{name} = {value}"
        return f"{name} = tl.full({shape}, {value}, tl.{dtype})"

    def positions(self):
        return self.offsets({dim: f"tl.arange(0, {dim})" for dim in self.shape}, self.shape, {"M": "K"}) or "0"

    def offsets(self, ranges, dims, strides):
        def placed(axis, dim):
            index = ", ".join(":" if other == axis else "None" for other in range(len(dims)))
            return f"({ranges[dim]})[{index}]" if len(dims) > 1 else f"({ranges[dim]})"

        return " + ".join(
            placed(a, dim) + (f" * {strides[dim]}" if dim in strides else "") for a, dim in enumerate(dims)
        )

    def load(self):
        ranges = {"B": "i", "M": "tl.arange(0, M)", "K": "tl.arange(0, K)"}
        strides = {"M": "512", "B": "K"} if "K" in self.dims else {"M": "512"} if self.along else {}
        strides = {"B": "M"} if self.dims == ["B", "M"] else strides
        index = ", ".join(":" if dim == "B" else "None" for dim in self.dims)
        mask = f"(i < n)[{index}]" if len(self.dims) > 1 else "i < n"
        address = f"x_ptr + row * 7 + {self.offsets(ranges, self.dims, strides)}"
        return ["i = start + tl.arange(0, B)", f"x = tl.load({address}, mask={mask}, other={self.identity})"]

    def operand(self):
        options = ["x", "x", f"x.to(tl.{self.total})"]
        return self.pick(*options, *(["x * x", "tl.where(x > 0, x, -x)"] if self.operator == "sum" else []))

    def update(self, name):
        result, lines = self.reduction(self.operand()), []
        if self.floats and self.chance(0.2):
            result += f".to(tl.{self.total})"
        if self.operator == "sum" and self.total == "float32" and self.chance(0.25):
            result = self.pick(f"{result} * 0.5", f"{result} / n", f"scale * {result}", f"-{result}")
        if self.operator == "sum" and self.chance(0.15):
            result = f"({result} {self.pick('+', '-')} {self.reduction(self.operand())})"
        form = self.pick(*self.updates)
        if self.operator in ("max", "min") and self.chance(0.4):
            sign, function = (">", "maximum") if self.operator == "max" else ("<", "minimum")
            forms = [
                f"{{t}} = tl.where({{r}} {sign} {{t}}, {{r}}, {{t}})",
                f"{{t}}_2 = tl.{function}({{t}}, {{r}}); {{t}} = {{t}}_2",
            ]
            if not self.shape:
                forms += [f"if {{r}} {sign} {{t}}: {{t}} = {{r}}"]
                if self.chance(0.3):
                    return [f"{name} = {self.reduction(f'tl.{function}(x, {name})')}"]
            form = self.pick(*forms)
        if form.count("{r}") > 1 or self.chance(0.3):
            lines = [f"{name}_part = {result}  # partial", *(["x = x + x"] if self.chance(0.3) else [])]
            result = f"{name}_part"
        statement = form.format(t=name, r=result)
        if lines and not statement.startswith("if") and self.chance(0.3):
            return [*lines, "if start % 3 != 1:", f"    {statement}"]
        return [*lines, statement]

    def branched(self, name):
        kind = self.pick("none", "none", "none", "if", "flag", "else")
        if kind == "none":
            return self.update(name)
        lines = [
            self.pick("if FLAG:", "if not FLAG:") if kind == "flag" else "if start % 3 == 0:",
            *indented(self.update(name)),
        ]
        return [*lines, "else:", *indented(self.update(name))] if kind == "else" else lines

    def near_miss(self):
        kind, result, plain = self.pick(*NEAR_MISSES), self.reduction("x"), self.updates[0]
        store = f"tl.store(out_ptr + 64 + {self.positions()}, {{}})"
        other = "{t} = tl.maximum({t}, {r})" if self.operator == "sum" else "{t} += {r}"
        fed = "x + tl.sum(total)" if self.shape else "x + total"
        return {
            "stored": [plain.format(t="total", r=result), store.format("total")],
            "reused": [f"part = {result}", plain.format(t="total", r="part"), store.format("part")],
            "overwritten": ["if start == B:", "    total = total * 0 - total", plain.format(t="total", r=result)],
            "nonlinear": [plain.format(t="total", r=f"tl.abs({result})")],
            "mismatched": [other.format(t="total", r=result)],
            "feeds back": [plain.format(t="total", r=self.reduction(fed))],
            "varying scale": [plain.format(t="total", r=f"{result} * (start % 3 - 1)")],
        }[kind]

    def rescaled(self):
        factor = self.pick("0.5", "scale", "decay")
        decay = f"decay = 0.25 * (1 + (start + {self.positions()}) % 3)"
        result = self.reduction(self.operand())
        return [
            decay,
            *self.pick(
                [f"total = total * {factor} + {result}"],
                [f"part = {result}", "x = x * 2", f"total *= {factor}", "total += part"],
                [f"total = ({result} + total) * {factor} + 1"],
                [f"total = {factor} * total", "if start % 3 == 0:", f"    total -= {result}"],
            ),
        ]

    def search(self):
        sign, function = (">", "maximum") if self.operator == "max" else ("<", "minimum")
        found = self.pick(
            [f"top, lane = tl.{self.function}(x, {self.axis}, return_indices=True)"],
            [f"top = tl.{self.function}(x, {self.axis})", f"lane = tl.arg{self.function}(x, {self.axis})"],
        )
        position = self.pick("start + lane", "lane + start + 5", "(lane + start).to(tl.int32)")
        chosen = [f"better = top {sign} total", f"index = tl.where(better, {position}, index)"]
        forms = [[*chosen, "total = tl.where(better, top, total)"], [*chosen, f"total = tl.{function}(total, top)"]]
        if not self.shape:
            forms.append([f"if top {sign} total:", "    total = top", f"    index = {position}"])
        return found + self.pick(*forms)

    def loop(self, body):
        kind = self.pick(
            "range", "range", "tl.range", "steps", *(["static", "while"] if self.family != "search" else [])
        )
        if kind == "while":
            return ["start = 0", "while start < n:", *indented([*body, "start += B"])]
        if kind == "steps":
            return ["for step in range(tl.cdiv(n, B)):", *indented(["start = step * B", *body])]
        return [
            f"for start in {'tl.static_range(0, 3 * B, B)' if kind == 'static' else f'{kind}(0, n, B)'}:",
            *indented(body),
        ]

    def generate(self):
        names = ["total", "second"] if self.family == "plain" and self.chance(0.25) else ["total"]
        starts = [self.start(name) for name in names]
        if self.family == "plain":
            body = [line for name in names for line in self.branched(name)]
        else:
            body = {"near miss": self.near_miss, "rescale": self.rescaled, "search": self.search}[self.family]()
        if self.family == "search":
            names.append("index")
            starts.append(f"index = tl.full(({''.join(f'{dim}, ' for dim in self.shape)}), -1, tl.int32)")
        loop = self.loop(self.load() + body)
        stores = [f"tl.store(out_ptr + row * 128 + {32 * k} + {self.positions()}, {n})" for k, n in enumerate(names)]
        nesting = self.pick("none", "none", "carried", "per row")
        lines = {
            "none": ["row = 0", *starts, *loop, *stores],
            "carried": [*starts, "for row in range(rows):", *indented(loop), "row = 0", *stores],
            "per row": ["for row in range(rows):", *indented([*starts, *loop, *stores])],
        }[nesting]
        parameters = "x_ptr, start_ptr, out_ptr, n, rows, scale, " + ", ".join(
            f"{c}: tl.constexpr" for c in ("B", "M", "K", "FLAG")
        )
        head = f"{IMPORTS}{COMBINERS}\n\n@triton.jit\ndef kernel({parameters}):\n"
        return Generated(head + "\n".join(indented(lines)) + "\n" + self.launcher(), self.family == "near miss")

    def launcher(self):
        # Small whole numbers, so that fp16 is exact and ties are common.
        values = (
            "torch.randint(0, 2, (4096,)) * 2 - 1" if self.operator == "product" else "torch.randint(-3, 4, (4096,))"
        )
        special = self.pick("0", "0", "torch.nan", "torch.inf", "-torch.inf") if self.floats else "2"
        return textwrap.dedent(f"""

            def run():
                torch.manual_seed({self.seed})
                x = ({values}).to(torch.{self.data})
                x[{self.random.randrange(24)}] = {special}
                start = torch.randint(-2, 3, (64,)).to(torch.{self.total})
                outputs = []
                for n, rows in ((29, 2), (8, 1), (0, 1), (3, 0)):
                    outputs.append(torch.full((512,), 77).to(torch.{self.total}))
                    kernel[(1,)](x, start, outputs[-1], n, rows, 0.5, B=8, M=2, K=4, FLAG={self.chance(0.5)})
                return outputs
            """)


def generate(seed):
    return Generator(seed).generate()
