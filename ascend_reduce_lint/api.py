"""Linting and fixing a string. docs/api.md describes it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from ascend_reduce_lint.engine.findings import Finding
from ascend_reduce_lint.engine.linter import Fixed, Lint, fix_all
from ascend_reduce_lint.engine.settings import DEFAULT_CODES, Settings, checked_sizes, selected
from ascend_reduce_lint.source.reading import refuse_if_large
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

__all__ = ["Finding", "Fixed", "fix_source", "lint_source"]
_BOM = "\ufeff"
Sizes = Mapping[str, int | dict[str, int]]


def _linter(
    source: str,
    path: str | os.PathLike[str] | None,
    select: Iterable[str] | None,
    ignore: Iterable[str],
    target: str,
    assume: Sizes | None,
    unsafe_fixes: bool = False,
) -> Callable[[str], Lint]:
    refuse_if_large(len(source))
    chosen, ignored = (
        [group] if isinstance(group, str) else group for group in (() if select is None else select, ignore)
    )
    codes = selected(DEFAULT_CODES if select is None else (), chosen, ignored)
    settings = Settings(codes, target_named(target), tuple(checked_sizes(assume or {}).items()), unsafe_fixes)
    return partial(Lint, path=os.path.abspath(path) if path else None, settings=settings)


def lint_source(
    source: str,
    *,
    path: str | os.PathLike[str] | None = None,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    target: str = DEFAULT,
    assume: Sizes | None = None,
) -> list[Finding]:
    """The findings in a module's text. With `path`, helpers are followed into the files beside it."""
    return _linter(source, path, select, ignore, target, assume)(source.removeprefix(_BOM)).findings


def fix_source(
    source: str,
    *,
    path: str | os.PathLike[str] | None = None,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    target: str = DEFAULT,
    assume: Sizes | None = None,
    unsafe_fixes: bool = False,
) -> Fixed:
    """The fixed text, with the findings that were fixed and those that remain. No file is written."""
    result = fix_all(source.removeprefix(_BOM), _linter(source, path, select, ignore, target, assume, unsafe_fixes))
    return result._replace(text=_BOM + result.text) if source.startswith(_BOM) else result
