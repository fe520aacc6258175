"""`[tool.ascend-reduce-lint]` in the nearest pyproject.toml that has it, with the flags on top."""

from __future__ import annotations

import os
import sys
from typing import Any

from ascend_reduce_lint.engine.globs import Globs
from ascend_reduce_lint.engine.settings import DEFAULT_CODES, Settings, checked_sizes, selected
from ascend_reduce_lint.errors import SettingsError, suggestion
from ascend_reduce_lint.source.reading import read_if_present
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


def _codes(start: frozenset[str], table: Table) -> frozenset[str]:
    chosen = [*table.get("select", ()), *table.get("extend-select", ())]
    return selected(() if "select" in table else start, chosen, table.get("ignore", ()))


class Project:
    """The files under one settings table. `flags` has the same keys, and wins."""

    def __init__(self, folder: str, table: Table, flags: Table) -> None:
        for key, value in table.items():
            if key not in _KEYS:
                raise SettingsError(f"unknown setting {key!r}{suggestion(key, list(_KEYS))}")
            _expect(key, value, _KEYS[key])
        merged = table | flags
        target_named(table.get("target", DEFAULT))
        self.folder = folder
        self.respect_gitignore: bool = merged.get("respect-gitignore", True)
        self.force_exclude: bool = merged.get("force-exclude", False)
        self._excludes = [
            Globs(
                folder, [*(() if "exclude" in flags else table.get("exclude", ())), *table.get("extend-exclude", ())]
            ),
            Globs(os.getcwd(), [*flags.get("exclude", ()), *flags.get("extend-exclude", ())]),
        ]
        self._ignores = [
            (Globs(folder, [pattern]), selected((), _expect(f"per-file-ignores.{pattern}", codes, list), ()))
            for pattern, codes in table.get("per-file-ignores", {}).items()
        ]
        self._sizes = [
            (Globs(folder, [pattern]), checked_sizes(_expect(f"per-file-assume.{pattern}", sizes, dict)))
            for pattern, sizes in table.get("per-file-assume", {}).items()
        ]
        self._assumed = checked_sizes(table.get("assume", {})), checked_sizes(flags.get("assume", {}))
        codes = _codes(_codes(DEFAULT_CODES, table), flags)
        self._settings = Settings(
            codes, target_named(merged.get("target", DEFAULT)), (), merged.get("unsafe-fixes", False)
        )

    def excludes(self, path: str, by_parents: bool = False) -> bool:
        return any(globs.match(path, by_parents) for globs in self._excludes)

    def settings_for(self, path: str) -> Settings:
        sizes = dict(self._assumed[0])
        for globs, own in self._sizes:
            sizes |= own if globs.match(path) else {}
        # A flag wins, also over a setting that names a kernel.
        sizes = {key: size for key, size in sizes.items() if key.rpartition(".")[2] not in self._assumed[1]}
        codes = self._settings.codes.difference(*(ignored for globs, ignored in self._ignores if globs.match(path)))
        return self._settings._replace(codes=codes, assume=tuple(sorted((sizes | self._assumed[1]).items())))


class Configuration:
    def __init__(self, flags: Table, file: str | None = None, isolated: bool = False) -> None:
        self.flags = flags
        self._default = Project(os.getcwd(), {}, flags)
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
        data = read_if_present(path)
        if not data or b"ascend" not in data:
            return None
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib

        try:
            tools = _expect("tool", tomllib.loads(data.decode("utf-8-sig")).get("tool", {}), dict)
            if _TOOL.replace("-", "_") in tools:
                raise SettingsError(f"unknown table [tool.{_TOOL.replace('-', '_')}]; did you mean [tool.{_TOOL}]?")
            return (
                Project(os.path.dirname(path), _expect(_TOOL, tools[_TOOL], dict), self.flags)
                if _TOOL in tools
                else None
            )
        except (SettingsError, ValueError) as error:
            raise SettingsError(f"{path}: {error}") from None
