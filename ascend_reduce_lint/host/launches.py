"""The sizes that a file gives a kernel: by launch, default, autotune configuration or heuristic."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from ascend_reduce_lint.host.bounds import OPEN, UNKNOWN, Bound
from ascend_reduce_lint.host.evaluator import Closure, Frame, Host
from ascend_reduce_lint.host.values import Later, Names, now
from ascend_reduce_lint.source.module import Function, Module, Scope, defaults, parameters, statements_in
from ascend_reduce_lint.source.text import last_row

_MAX_CALLER_DEPTH = 2
_MAX_CONTEXTS = 16
_MAX_SEARCHES = 100
_WORD = re.compile(r"\w+")


class Mention(NamedTuple):
    """A statement of host code that names a function."""

    scope: Scope
    statement: ast.stmt


class Launches:
    def __init__(self, module: Module, host: Host) -> None:
        self.module = module
        self.host = host
        self._mentioned: dict[str, list[Mention]] = {}
        self._runs: dict[tuple[Scope, int], Frame] = {}

    def of(self, kernel: Function, called_with: Iterable[Names] = ()) -> list[Names]:
        """One entry for each way in which the kernel may be compiled, with every parameter and launch option."""
        self.host.restart()
        passed: list[Names | None] = [*called_with, *self._from_launches(kernel)]
        return [self._completed(kernel, tuned) for each in passed or [None] for tuned in self._tuned(kernel, each)]

    def is_launched(self, kernel: Function) -> bool:
        """Whether the file shows it to be a kernel, and no helper. What a tuner wraps cannot be called."""
        names = (ast.unparse(getattr(each, "func", each)).lower() for each in kernel.node.decorator_list)
        wrapped = any(word in name for name in names for word in ("tune", "heuristics", "libentry"))
        return wrapped or any(launches for launches in self.calls(kernel))

    def is_looked_up(self, kernel: Function) -> bool:
        """Whether host code fetches it by its name as a string, for a use that we cannot see."""
        return any(f"[{quote}{kernel.name}{quote}]" in self._subscripts for quote in "'\"")

    @cached_property
    def _subscripts(self) -> set[str]:
        return set(re.findall(r"\[['\"]\w+['\"]\]", self.module.source.text))

    def prunes(self, kernel: Function) -> bool:
        """Whether its autotuner may drop configurations before it compiles them."""
        calls = (decorator for decorator in kernel.node.decorator_list if isinstance(decorator, ast.Call))
        return any(keyword.arg == "prune_configs_by" for call in calls for keyword in call.keywords)

    def _completed(self, kernel: Function, given: Names) -> Names:
        fallback = given.get("*", OPEN)
        if fallback is OPEN:
            given = {n: _open(self.host.value(d, kernel.parent, {})) for n, d in defaults(kernel.node).items()} | given
        rest = {name: value for name, value in given.items() if name != "*"}
        return dict.fromkeys((parameter.arg for parameter in parameters(kernel.node)), fallback) | rest

    def _tuned(self, kernel: Function, passed: Names | None) -> list[Names]:
        """Apply the decorators. The key "*" holds what a parameter is when nothing here gives it."""
        found = [passed or {}]
        for decorator in kernel.node.decorator_list:
            if not isinstance(decorator, ast.Call):
                continue
            name = ast.unparse(decorator.func).rpartition(".")[2].lower()
            keywords = {keyword.arg: keyword.value for keyword in decorator.keywords}
            node = keywords.get("configs") or keywords.get("values") or next(iter(decorator.args), None)
            value = self.host.value(node, kernel.parent, {}) if node else UNKNOWN
            if "heuristics" in name:
                found = [self._with_heuristics(given, value) for given in found]
            elif "tune" in name or "configs" in keywords:
                configs = value if type(value) in (list, tuple) and value else [UNKNOWN]
                found = [given | (c if isinstance(c, dict) else {"*": UNKNOWN}) for given in found for c in configs]
        if passed is not None:  # a launch that does not pass a parameter gets it from somewhere we cannot see
            unset = {p.arg for p in parameters(kernel.node)} - defaults(kernel.node).keys()
            found = [dict.fromkeys(unset, UNKNOWN) | given for given in found]
        return found

    def _with_heuristics(self, given: Names, heuristics: object) -> Names:
        if not isinstance(heuristics, dict):
            return given | {"*": UNKNOWN}
        given = dict(given)
        for name, rule in heuristics.items():
            given[name] = self.host.call(rule, [given], {}) if isinstance(rule, Closure) else UNKNOWN
        return given

    def calls(self, kernel: Function) -> Iterator[list[tuple[Mention, ast.Call]]]:
        """For each statement of host code that names the kernel, the launches that it leads to."""
        for mention in self._mentions(kernel.name):
            if isinstance(mention.scope, Function) and self.host.resolver.is_jit(mention.scope):
                continue
            launches = [(mention, call) for call in _calls(mention.statement, kernel.name, launch=True)]
            match mention.statement:
                case ast.Assign(targets=[ast.Name(id=alias)]) if not launches and alias != kernel.name:
                    launches = [
                        (Mention(mention.scope, statement), call)
                        for statement in mention.scope.statements
                        for call in _calls(statement, alias, launch=True)
                    ]
            yield launches

    def _from_launches(self, kernel: Function) -> Iterator[Names]:
        for launches in self.calls(kernel):
            for where, call in launches:
                yield from self._arguments(where, call, kernel, 0)
            if not launches:  # handed to code that we do not follow
                yield {"*": UNKNOWN}

    def _arguments(self, where: Mention, call: ast.Call, callee: Function, depth: int) -> Iterator[Names]:
        own = [parameter.arg for parameter in parameters(callee.node)]
        for names in self._names_at(where, depth):
            given: Names = {}
            for name, arg in zip(own, call.args, strict=False):
                if isinstance(arg, ast.Starred):
                    given["*"] = UNKNOWN
                    break
                given[name] = self.host.later(arg, where.scope, names)
            for keyword in call.keywords:
                value = (self.host.later if keyword.arg else self.host.value)(keyword.value, where.scope, names)
                given |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {"*": UNKNOWN}
            yield given

    def _names_at(self, where: Mention, depth: int) -> list[Names]:
        """What the names mean at a statement, for each call in this file of the function that holds it."""
        launcher = where.scope
        if not isinstance(launcher, Function):
            return [{}]
        if (launcher, depth) not in self._runs:
            self._runs[launcher, depth] = self._run(launcher, depth)
        return self._runs[launcher, depth].seen.get(where.statement, [])

    def _run(self, launcher: Function, depth: int) -> Frame:
        contexts: list[Names] = []
        for caller in self._mentions(launcher.name) if depth < _MAX_CALLER_DEPTH else ():
            for call in _calls(caller.statement, launcher.name, launch=False):
                contexts += self._arguments(caller, call, launcher, depth + 1)
            if len(contexts) > _MAX_CONTEXTS:
                contexts = [{"*": UNKNOWN}]
                break
        frame = Frame(launcher, watched=True)
        for given in contexts or [{}]:
            names: Names = {}
            own_defaults = defaults(launcher.node)
            for name in (parameter.arg for parameter in parameters(launcher.node)):
                default = self.host.value(own_defaults[name], launcher.parent, {}) if name in own_defaults else None
                value = given.get(name, given.get("*", default))
                names[name] = Later(partial(_open, value))
            self.host.run(launcher.node.body, frame, names)
        return frame

    @cached_property
    def _offsets(self) -> dict[str, list[int]]:
        """Where each function's name stands."""
        module = self.module
        offsets: dict[str, list[int]] = {function.name: [] for function in module.functions.values()}
        for word in _WORD.finditer(module.source.text):
            if word[0] in offsets:
                offsets[word[0]].append(word.start())
        return offsets

    def _rows(self, name: str) -> Iterator[int]:
        source = self.module.source
        if len(self.module.functions) > _MAX_SEARCHES:  # one pass over the text for all names
            yield from (source.position(offset)[0] for offset in self._offsets[name])
            return
        offset = -1
        while (offset := source.text.find(name, offset + 1)) >= 0:
            yield source.position(offset)[0]

    def _mentions(self, name: str) -> list[Mention]:
        if name not in self._mentioned:
            found = dict.fromkeys(mention for row in self._rows(name) for mention in self._statements_at(row))
            self._mentioned[name] = [m for m in found if any(_is_name(node, name) for node in _own_nodes(m.statement))]
        return self._mentioned[name]

    def _statements_at(self, row: int) -> Iterator[Mention]:
        module = self.module
        scope: Scope = module.scope
        statements = scope.statements
        while index := bisect_right(statements, row, key=lambda statement: statement.lineno):
            statement = statements[index - 1]
            if isinstance(statement, ast.ClassDef):
                statements = list(statements_in(statement.body))
            elif isinstance(statement, ast.FunctionDef):
                scope = module.functions[statement]
                statements = scope.statements
            else:
                while index and last_row(statements[index - 1]) >= row:  # semicolons put several on a row
                    index -= 1
                    yield Mention(scope, statements[index])
                return


def _open(value: object) -> object:
    """A parameter's value, which some other caller may choose otherwise."""
    value = now(value)
    return OPEN if value is None else value._replace(open=True) if isinstance(value, Bound) else value


def _own_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    """The nodes of a statement, without those of the blocks under it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr | ast.withitem):
            yield from ast.walk(child)


def _is_name(node: ast.AST, name: str) -> bool:
    return type(node) is ast.Name and node.id == name and isinstance(node.ctx, ast.Load)


def _calls(statement: ast.stmt, name: str, launch: bool) -> Iterator[ast.Call]:
    """`name(...)`, or for a launch `name[grid](...)`, `wrap(name.fn)[grid](...)` and `name.run(...)`."""
    for node in _own_nodes(statement):
        match node:
            case ast.Call(func=callee) if not launch and _is_name(callee, name):
                yield node
            case ast.Call(ast.Subscript(value=kernel) | ast.Attribute(kernel, "run" | "warmup")) if launch:
                if any(_is_name(part, name) for part in ast.walk(kernel)):
                    yield node
