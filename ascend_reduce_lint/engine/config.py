"""`[tool.ascend-reduce-lint]` in the nearest pyproject.toml that has it, with the flags on top."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from fnmatch import translate
from functools import cached_property, partial
from itertools import product
from typing import Any

from ascend_reduce_lint.engine.settings import DEFAULT_CODES, Settings, checked_sizes, selected
from ascend_reduce_lint.errors import SettingsError, suggestion
from ascend_reduce_lint.source.reading import read_settings
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

Table = dict[str, Any]
_TOOL = "ascend-reduce-lint"
_KEYS: dict[str, type] = {
    **dict.fromkeys(("select", "extend-select", "ignore", "exclude", "extend-exclude"), list),
    **dict.fromkeys(("per-file-ignores", "assume", "per-file-assume"), dict),
    **dict.fromkeys(("unsafe-fixes", "force-exclude", "respect-gitignore"), bool),
    "target": str,
}
_KINDS = {list: "a list of strings", dict: "a table", bool: "true or false", str: "a string"}


def _expect(key: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind) or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
        raise SettingsError(f"`{key}` must be {_KINDS[kind]}")
    return value


def _refuse_misplaced_table(document: Table) -> None:
    inner = [(outer, document[outer]) for outer in ("tool", "tools") if isinstance(document.get(outer), dict)]
    for name in (*document, *(f"{outer}.{key}" for outer, table in inner for key in table)):
        if name != f"tool.{_TOOL}" and re.search(r"(?i)ascend[-_]?reduce", name):
            raise SettingsError(f"unknown table [{name}]; did you mean [tool.{_TOOL}]?")


def _codes(start: frozenset[str], table: Table) -> frozenset[str]:
    chosen = [*table.get("select", ()), *table.get("extend-select", ())]
    return selected(() if "select" in table else start, chosen, table.get("ignore", ()))


class _Paths:
    """Patterns of a settings file. As in Ruff, `*` crosses folders, and a folder stands for all that it holds."""

    def __init__(self, folder: str, patterns: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        forms = [translate(form) for pattern in patterns for form in self._fnmatch_forms(pattern)]
        self._regex = re.compile("|".join(forms)) if forms else None

    def _fnmatch_forms(self, pattern: str) -> list[str]:
        if not pattern:
            raise SettingsError("a path pattern is empty")
        inside = (self._relative(pattern) if os.path.isabs(pattern) else pattern).rstrip("/")
        anchored = "/" in inside or os.path.isabs(pattern)
        glob = re.sub(r"\\(.)", r"[\1]", inside.removeprefix("./").lstrip("/").replace("[^", "[!"))
        first, *rest = re.split(r"(?:^|(?<=/))(?:\*\*/)+", glob if anchored else f"**/{glob}")
        return [first + "".join(parts) for parts in product(*((part, f"*/{part}") for part in rest))]

    def _relative(self, path: str) -> str:
        return path.removeprefix(self._prefix).replace(os.sep, "/")

    def match(self, path: str, by_parents: bool = True) -> bool:
        if not self._regex:
            return False
        inside = self._relative(path)
        while by_parents and "/" in inside and not self._regex.match(inside):
            inside = inside.rpartition("/")[0]
        return bool(self._regex.match(inside))


class Project:
    """The files under one settings table. `flags` has the same keys, and wins."""

    def __init__(self, folder: str, table: Table, flags: Table, default_target: str) -> None:
        for key, value in table.items():
            if key not in _KEYS:
                raise SettingsError(f"unknown setting {key!r}{suggestion(key, list(_KEYS))}")
            _expect(key, value, _KEYS[key])
        merged = table | flags
        target_named(table.get("target", DEFAULT))
        self.folder = folder
        self.respect_gitignore: bool = merged.get("respect-gitignore", True)
        self.force_exclude: bool = merged.get("force-exclude", False)
        own = () if "exclude" in flags else table.get("exclude", ())
        self._excluded = _Paths(folder, [*own, *table.get("extend-exclude", ())])
        self._excluded_by_flags = _Paths(os.getcwd(), [*flags.get("exclude", ()), *flags.get("extend-exclude", ())])
        self._ignores = [
            (_Paths(folder, [pattern]), selected((), _expect(f"per-file-ignores.{pattern}", codes, list), ()))
            for pattern, codes in table.get("per-file-ignores", {}).items()
        ]
        self._sizes = [
            (_Paths(folder, [pattern]), checked_sizes(_expect(f"per-file-assume.{pattern}", sizes, dict)))
            for pattern, sizes in table.get("per-file-assume", {}).items()
        ]
        self._assumed = checked_sizes(table.get("assume", {})), checked_sizes(flags.get("assume", {}))
        codes = _codes(_codes(DEFAULT_CODES, table), flags)
        self._settings = Settings(
            codes, target_named(merged.get("target", default_target)), (), merged.get("unsafe-fixes", False)
        )

    def excludes(self, path: str, by_parents: bool = False) -> bool:
        return self._excluded.match(path, by_parents) or self._excluded_by_flags.match(path, by_parents)

    def settings_for(self, path: str) -> Settings:
        return self._for(path) if self._sizes or self._ignores else self._for_all

    @cached_property
    def _for_all(self) -> Settings:
        return self._for(self.folder)

    def _for(self, path: str) -> Settings:
        sizes = dict(self._assumed[0])
        for paths, own in self._sizes:
            sizes |= own if paths.match(path) else {}
        # A flag wins, also over a setting that names a kernel.
        sizes = {key: size for key, size in sizes.items() if key.rpartition(".")[2] not in self._assumed[1]}
        codes = self._settings.codes.difference(*(ignored for paths, ignored in self._ignores if paths.match(path)))
        return self._settings._replace(codes=codes, assume=tuple(sorted((sizes | self._assumed[1]).items())))


class Configuration:
    def __init__(
        self, flags: Table, file: str | None = None, isolated: bool = False, default_target: str = DEFAULT
    ) -> None:
        if file and isolated:
            raise SettingsError("--config cannot be combined with --isolated")
        self.flags = flags
        self._project = partial(Project, flags=flags, default_target=default_target)
        self._default = self._project(os.getcwd(), {})
        self._only = self._default if isolated else None
        self._projects: dict[str, Project] = {}
        if file:
            self._only = self._load(os.path.abspath(file))
            if self._only is None:
                raise SettingsError(f"{file}: there is no [tool.{_TOOL}] table in it")

    def project_at(self, folder: str) -> Project:
        if self._only:
            return self._only
        if folder not in self._projects:
            parent = os.path.dirname(folder)
            own = self._load(os.path.join(folder, "pyproject.toml"))
            self._projects[folder] = own or (self._default if parent == folder else self.project_at(parent))
        return self._projects[folder]

    def project_of(self, path: str) -> Project:
        return self.project_at(os.path.dirname(path))

    def skips_named(self, path: str) -> bool:
        project = self.project_of(path)
        return project.force_exclude and project.excludes(path, by_parents=True)

    def _load(self, path: str) -> Project | None:
        data = read_settings(path)
        # Without the zero bytes, a file saved as UTF-16 is noticed too.
        if not data or b"ascend" not in data.replace(b"\0", b"").lower():
            return None
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib

        try:
            document = tomllib.loads(data.decode("utf-8-sig"))
            tools = _expect("tool", document.get("tool", {}), dict)
            _refuse_misplaced_table(document)
            return self._project(os.path.dirname(path), _expect(_TOOL, tools[_TOOL], dict)) if _TOOL in tools else None
        except UnicodeError:
            raise SettingsError(f"{path}: TOML must be saved as UTF-8") from None
        except (SettingsError, ValueError) as error:
            raise SettingsError(f"{path}: {error}") from None
