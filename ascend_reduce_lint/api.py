"""Linting and fixing a string. docs/api.md describes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ascend_reduce_lint.engine.findings import Finding
from ascend_reduce_lint.engine.linter import Fixed
from ascend_reduce_lint.engine.review import Review
from ascend_reduce_lint.engine.settings import DEFAULT_CODES, Settings, checked_sizes, selected
from ascend_reduce_lint.source.documents import document_of
from ascend_reduce_lint.source.reading import refuse_if_large
from ascend_reduce_lint.ub.targets import DEFAULT, target_named

__all__ = ["Finding", "Fixed", "fix_source", "lint_source"]
_BOM = "\ufeff"
Sizes = Mapping[str, int | dict[str, int]]


def _review(
    source: str,
    path: str | os.PathLike[str] | None,
    select: Iterable[str] | None,
    ignore: Iterable[str],
    target: str,
    assume: Sizes | None,
    unsafe_fixes: bool = False,
) -> Review:
    refuse_if_large(len(source))
    chosen, ignored = (
        [group] if isinstance(group, str) else group for group in (() if select is None else select, ignore)
    )
    codes = selected(DEFAULT_CODES if select is None else (), chosen, ignored)
    settings = Settings(codes, target_named(target), tuple(checked_sizes(assume or {}).items()), unsafe_fixes)
    absolute = os.path.abspath(path) if path else None
    return Review(document_of(absolute, source.removeprefix(_BOM)), absolute, settings)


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
    return _review(source, path, select, ignore, target, assume).findings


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
    result = _review(source, path, select, ignore, target, assume, unsafe_fixes).fixed()
    return result._replace(text=_BOM + result.text) if source.startswith(_BOM) else result
