"""What the linter is asked to do for one file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ascend_reduce_lint.errors import SettingsError, suggestion
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.ub.targets import DEFAULT, Target, target_named

DEFAULT_CODES = frozenset(code for code, rule in RULES.items() if rule.default)


class Settings(NamedTuple):
    codes: frozenset[str] = DEFAULT_CODES
    target: Target = target_named(DEFAULT)
    assume: tuple[tuple[str, int], ...] = ()
    unsafe_fixes: bool = False


def codes_matching(selector: str) -> set[str]:
    """A code, a prefix such as "ARL1", a rule's name, or "ALL"."""
    prefix = "ARL" if selector == "ALL" else selector
    found = {
        code for code, rule in RULES.items() if selector == rule.name or (code.startswith(prefix) and len(prefix) > 2)
    }
    if not found:
        names = [rule.name for rule in RULES.values()]
        near = selector.upper() if any(map(str.isdigit, selector)) else selector
        raise SettingsError(f"unknown rule {selector!r}{suggestion(near, [*reversed(RULES), *names])}")
    return found


def selected(start: Iterable[str], select: Iterable[str], ignore: Iterable[str]) -> frozenset[str]:
    """As in Ruff, the more specific selector wins, and `ignore` wins a tie."""
    codes = set(start)
    choices = [(0 if s == "ALL" else len(s), off, s) for off, group in enumerate((select, ignore)) for s in group]
    for _, off, selector in sorted(choices):
        codes = codes - codes_matching(selector) if off else codes | codes_matching(selector)
    return frozenset(codes)


def checked_sizes(sizes: dict[str, object]) -> dict[str, int]:
    for name, size in sizes.items():
        if not name.isidentifier() or type(size) is not int or not 0 <= size < 2**40:
            raise SettingsError(
                f"an assumed size needs a name and a whole number, as in BLOCK=4096, not {name}={size!r}"
            )
    return sizes  # type: ignore[return-value]
