"""What a name refers to, through imports, aliases and re-exports. Other files are read, never run."""

from __future__ import annotations

import ast
import os
from functools import lru_cache
from typing import NamedTuple

from ascend_reduce_lint.errors import SourceError
from ascend_reduce_lint.source.module import Binding, Function, Import, Module, Scope
from ascend_reduce_lint.source.reading import read_if_present
from ascend_reduce_lint.source.text import decode

LANGUAGE = "triton.language"
_MAX_HOPS = 12
_EXTERNAL = frozenset({"triton", "torch", "math", "numpy", "os", "builtins", "itertools"})
# What these names mean when they are imported from a module that we cannot read.
_CONVENTIONAL = {"tl": LANGUAGE, "triton": "triton", "tldevice": f"{LANGUAGE}.extra.libdevice"}


class Variable(NamedTuple):
    scope: Scope
    name: str


class Package(NamedTuple):
    """A module on disk, by its path without `.py` or `/__init__.py`."""

    stem: str


# A string is the dotted name of something outside the project, such as "triton.language.sum".
Target = str | Function | Variable | Package


@lru_cache(maxsize=48)
def _load(path: str, data: bytes) -> Module | None:
    try:
        return Module(decode(data)[0], path)
    except SourceError:
        return None


class Resolver:
    def __init__(self) -> None:
        self.files_read: dict[str, bytes | None] = {}
        self._names: dict[tuple[Scope, str], list[Target]] = {}
        self._members: dict[tuple[Package, str], list[Target]] = {}
        self._hops = 0

    def resolve(self, node: ast.expr, scope: Scope) -> list[Target]:
        """Everything that `node` may refer to: `if` and `try` can bind a name in several ways."""
        if type(node) is ast.Name:
            return self.lookup(node.id, scope)
        if type(node) is not ast.Attribute:
            return []
        owners = self.resolve(node.value, scope)
        if len(owners) == 1:
            return self.member(owners[0], node.attr)
        return [found for owner in owners for found in self.member(owner, node.attr)]

    def dotted(self, node: ast.expr, scope: Scope) -> str | None:
        targets = self.resolve(node, scope)
        return targets[0] if len(targets) == 1 and isinstance(targets[0], str) else None

    def is_jit(self, function: Function) -> bool:
        for decorator in function.node.decorator_list:
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            for target in self.resolve(callee, function.parent):
                if isinstance(target, str) and target.startswith("triton.") and target.endswith(".jit"):
                    return "gluon" not in target
        return False

    def lookup(self, name: str, scope: Scope) -> list[Target]:
        if scope.parent and name not in scope.bindings:
            return self.lookup(name, scope.parent)
        key = (scope, name)
        if (known := self._names.get(key)) is not None:
            return known
        self._names[key] = []  # ends import cycles
        if self._hops < _MAX_HOPS:
            self._hops += 1
            self._names[key] = self._lookup(name, scope)
            self._hops -= 1
        return self._names[key]

    def _lookup(self, name: str, scope: Scope) -> list[Target]:
        owner = scope.owner_of(name)
        if owner is None:
            return self._starred(name, scope.module) or [f"builtins.{name}"]
        bindings = owner.bindings[name]
        if any(isinstance(binding, Import) for binding in bindings):
            # `except ImportError: tl = None`, or a placeholder object: no kernel runs with those.
            bindings = [binding for binding in bindings if not isinstance(binding, ast.Constant | ast.Call)]
        return list(dict.fromkeys(target for binding in bindings for target in self._bound(binding, name, owner)))

    def _bound(self, binding: Binding, name: str, owner: Scope) -> list[Target]:
        if isinstance(binding, Import):
            module = self._module(binding, owner.module)
            return [module] if binding.name is None else self.member(module, binding.name)
        if isinstance(binding, ast.FunctionDef):
            return [owner.module.functions[binding]]
        return (binding and self.resolve(binding, owner)) or [Variable(owner, name)]

    def _starred(self, name: str, module: Module) -> list[Target]:
        for binding in reversed(module.scope.bindings.get("*", [])):
            assert isinstance(binding, Import)
            origin = self._module(binding, module)
            if isinstance(origin, Package):
                if found := self.member(origin, name):
                    return found
            elif origin == LANGUAGE and name not in ("float", "int", "len", "triton"):
                return [f"{LANGUAGE}.{name}"]
        return []

    def member(self, owner: Target, name: str) -> list[Target]:
        if isinstance(owner, str):
            if name in _CONVENTIONAL and not owner.startswith("tilelang"):
                return [_CONVENTIONAL[name]]
            return [f"{owner}.{name}"]
        if not isinstance(owner, Package):
            return []
        if (owner, name) not in self._members:
            self._members[owner, name] = []
            self._members[owner, name] = self._package_member(owner, name)
        return self._members[owner, name]

    def _package_member(self, package: Package, name: str) -> list[Target]:
        found: list[Target] = []
        if (path := self._file_of(package.stem)) and (module := _load(path, self.files_read[path] or b"")):
            found = [t for t in self.lookup(name, module.scope) if t not in (f"builtins.{name}",)]
        if name in _CONVENTIONAL and all(isinstance(target, Variable) for target in found):
            return [_CONVENTIONAL[name]]
        if _CONVENTIONAL.get(name) in found:
            return [_CONVENTIONAL[name]]
        inner = os.path.join(package.stem, name)
        if all(isinstance(target, Variable) for target in found) and self._file_of(inner):
            return [Package(inner)]
        return found

    def _module(self, binding: Import, importer: Module) -> str | Package:
        parts = binding.module.split(".") if binding.module else []
        if importer.path is None or (not binding.level and parts[0] in _EXTERNAL):
            return binding.module
        folder = os.path.dirname(importer.path)
        if binding.level:
            return Package(os.path.normpath(os.path.join(folder, *[os.pardir] * (binding.level - 1), *parts)))
        # The import root is the script's own folder, or the one that holds a package the file lies in.
        roots = [] if self._read(os.path.join(folder, "__init__.py")) is not None else [folder]
        while (parent := os.path.dirname(folder)) != folder:
            if os.path.basename(folder) == parts[0]:
                roots.append(parent)
            folder = parent
        stems = (os.path.join(root, *parts) for root in roots)
        return next((Package(stem) for stem in stems if self._file_of(stem)), binding.module)

    def _file_of(self, stem: str) -> str | None:
        paths = (os.path.join(stem, "__init__.py"), f"{stem}.py")
        return next((path for path in paths if self._read(path) is not None), None)

    def _read(self, path: str) -> bytes | None:
        if path not in self.files_read:
            self.files_read[path] = read_if_present(path)
        return self.files_read[path]
