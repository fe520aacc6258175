"""Writing values, conditions and dtypes back as code, in the file's own names."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Mapping
from functools import cached_property

from ascend_reduce_lint.analysis.facts import Fact, in_order, is_truth
from ascend_reduce_lint.fixes.expressions import Expressions, Unavailable, in_statement
from ascend_reduce_lint.fixes.layout import Layout
from ascend_reduce_lint.fixes.model import Refusal, Refused
from ascend_reduce_lint.ir import dtypes
from ascend_reduce_lint.ir.operators import AND, Operator
from ascend_reduce_lint.ir.structure import Place
from ascend_reduce_lint.ir.trace import Trace
from ascend_reduce_lint.ir.values import Bind, Literal, Shape, Value
from ascend_reduce_lint.source.module import Import, Scope
from ascend_reduce_lint.source.resolver import LANGUAGE, Resolver

_OPPOSITES: dict[type, ast.cmpop] = {ast.Eq: ast.NotEq(), ast.NotEq: ast.Eq(), ast.Is: ast.IsNot(), ast.IsNot: ast.Is()}
_PRIMARY = (ast.Name, ast.Call, ast.Attribute, ast.Subscript)


class Speller:
    def __init__(self, trace: Trace, resolver: Resolver) -> None:
        self.trace, self.function, self.resolver = trace, trace.function, resolver
        self.source = trace.function.module.source
        self.layout = Layout(trace.function)
        self.expressions = Expressions(trace, resolver, self._hoisted)
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._assignments: list[str] = []

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken or self.function.owner_of(name):
            self._numbers[stem] = self._numbers.get(stem, 1) + 1
            name = f"{stem}{self._numbers[stem]}"
        self._taken.add(name)
        return name

    def lanes_name(self, total: str) -> str:
        stem = total.rstrip("_")
        return self.fresh(f"{stem}_lanes" if "acc" in stem.lower() else f"{stem}_acc")

    def _hoisted(self, bind: Bind, node: ast.expr) -> ast.expr:
        return ast.Name(self.named(unparsed(node), bind.name, always=True))

    def named(self, code: str, stem: str, always: bool = False) -> str:
        """A name for code that is read twice. Its assignment comes with the next `statement`."""
        if code.isidentifier() and not always:
            return code
        name = self.fresh(stem)
        self._assignments.append(f"{name} = {code}")
        return name

    def statement(self, line: str) -> list[str]:
        lines, self._assignments = [*self._assignments, line], []
        return lines

    @cached_property
    def _imported(self) -> dict[str, str]:
        """The name under which the kernel sees each part of Triton."""
        found: dict[str, str] = {}
        scope: Scope | None = self.function.parent
        while scope:
            for name, bindings in scope.bindings.items():
                if self.function.owner_of(name) is scope and any(_may_be_triton(name, b) for b in bindings):
                    found.setdefault(self.resolver.dotted(ast.Name(name), self.function) or "", name)
            scope = scope.parent
        return found

    def tl(self, member: str) -> str:
        """`tl.zeros`, by whatever name this file has for it."""
        first, dot, rest = member.partition(".")
        if self.resolver.dotted(ast.Name("tl"), self.function) == LANGUAGE:
            return f"tl.{member}"
        if module := self._imported.get(LANGUAGE):
            return f"{module}.{member}"
        if direct := self._imported.get(f"{LANGUAGE}.{first}"):
            return direct + dot + rest
        if self.resolver.dotted(ast.Name(first), self.function) == f"{LANGUAGE}.{first}":
            return member
        if package := self._imported.get("triton"):
            return f"{package}.language.{member}"
        raise Refused(Refusal.NO_LANGUAGE)

    def power_of_2(self, code: str) -> str:
        """Code that rounds a constexpr up to one."""
        if not (package := self._imported.get("triton")):
            raise Unavailable
        return f"{package}.next_power_of_2({code})"

    def builtin(self, name: str) -> str:
        if self.function.owner_of(name):
            raise Refused(Refusal.SHADOWED)
        return name

    def code(
        self,
        value: Value,
        place: Place,
        facts: Iterable[Fact] = (),
        given: Mapping[Value, ast.expr] | None = None,
        tight: bool = False,
    ) -> str:
        """In its own statement, the user's own text. `tight` makes it fit to stand before `.to(...)` or beside `*`."""
        if in_statement(value, place) and not given and isinstance(node := value.node, ast.expr):
            text = self.source.code(node)
            if "\n" in text and not (isinstance(node, ast.Call) and node.func.end_lineno == node.lineno):
                return "\n".join(["(", *self.layout.indented([text]), ")"])
        else:
            text = unparsed(node := self.expressions.at(value, place, facts, given))
        plain = isinstance(node, _PRIMARY) or text.replace(".", "").isdigit()
        return f"({text})" if tight and not plain else text

    def shape(self, shape: Shape, place: Place, facts: Iterable[Fact] = ()) -> str:
        return ast.unparse(ast.Tuple([self.expressions.at(dim, place, facts) for dim in shape]))

    def test(self, condition: Fact, place: Place, facts: Iterable[Fact] = ()) -> str:
        if condition.holds:
            return self.code(condition.condition, place, facts)
        code = self.code(condition.condition, place, facts, tight=True)
        match ast.parse(code, mode="eval").body:
            case ast.Compare(left, [op], right) if type(op) in _OPPOSITES:
                return unparsed(ast.Compare(left, [_OPPOSITES[type(op)]], right))
            case node:
                return unparsed(ast.UnaryOp(ast.Not(), node))

    def when(self, facts: Iterable[Fact], place: Place, lines: list[str], known: Iterable[Fact] = ()) -> list[str]:
        """Nested `if`s, because triton-ascend 3.2.0 cannot join every compile-time condition with `and`."""
        ordered = in_order(facts)
        for condition in reversed(ordered):
            # What is no truth value has no opposite: `not` works bit by bit, and `== 0` misses None.
            tested = condition if condition.holds or is_truth(condition.condition) else condition.opposite
            header = self.statement(f"if {self.test(tested, place, [*ordered, *known])}:")
            header += [] if tested is condition else [*self.layout.indented(["pass"]), "else:"]
            lines = [*header, *self.layout.indented(lines)]
        return lines

    def lanes_dtype(self, total: str, totals: dtypes.Options, widens: bool = True) -> str:
        """Never narrower than the total, and for floats at least fp32."""
        lanes = {(dtypes.widened(each) if widens else each) or each for each in totals}
        if len(lanes) == 1:
            return self.tl(lanes.pop().name)
        own, single = f"{total}.dtype", self.tl("float32")
        if totals <= dtypes.FLOATS:  # a float even where the guard fails, as the lanes are still filled there
            return self.named(f"{self.tl('float64')} if {own}.is_fp64() else {single}", f"{total}_dtype")
        if not widens or not any(each.floating and each.bits < 32 for each in totals):
            return own
        # `&`, because triton-ascend 3.2.0 has no `and` for these.
        return self.named(
            f"{single} if {own}.is_floating() & ({own}.primitive_bitwidth < 32) else {own}", f"{total}_dtype"
        )

    def dtype_of(self, total: str, totals: dtypes.Options) -> str:
        return self.tl(next(iter(totals)).name) if len(totals) == 1 else f"{total}.dtype"

    def filled(self, operator: Operator, shape: str, dtype: str, totals: dtypes.Options, nan: bool = False) -> str:
        """Code for lanes that hold the operator's identity."""
        if operator.identity == 0 or operator is AND:
            return f"{'~' if operator is AND else ''}{self.tl('zeros')}({shape}, dtype={dtype})"
        fill = "1.0" if totals <= dtypes.FLOATS else "1"
        if operator.better:
            whole = f"{dtype}.get_int_{'min' if operator.identity < 0 else 'max'}_value()"
            top = self.trace.before(self.function.node.body[0])
            fill = whole if totals <= dtypes.INTS else self.code(Literal(math.nan if nan else operator.identity), top)
            if not (totals <= dtypes.INTS or totals <= dtypes.FLOATS):
                arguments = [f"{shape},", f"{fill} if {dtype}.is_floating() else {whole},", f"dtype={dtype},"]
                return "\n".join([f"{self.tl('full')}(", *self.layout.indented(arguments), ")"])
        return f"{self.tl('full')}({shape}, {fill}, dtype={dtype})"


def _may_be_triton(name: str, binding: object) -> bool:
    if isinstance(binding, Import):
        return "triton" in binding.module or binding.name in ("tl", "triton")
    return isinstance(binding, ast.Attribute) and binding.attr == "language"


def unparsed(node: ast.expr) -> str:
    """With double quotes, as formatters write strings."""
    code = ast.unparse(node)
    return code if '"' in code or "\\" in code else code.replace("'", '"')


def with_axis(code: str, axis: int, rank: int) -> str:
    """Code for a reduction's result with its axis put back, so that it broadcasts over the lanes."""
    return code + f"[{', '.join('None' if each == axis else ':' for each in range(rank))}]" if rank > 1 else code
