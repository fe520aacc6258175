"""What the linter is asked to do for one file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ascend_reduce_lint.errors import SettingsError, suggestion
from ascend_reduce_lint.lints import unused_noqa
from ascend_reduce_lint.lints.catalog import RULES
from ascend_reduce_lint.ub.targets import DEFAULT, Target, target_named

DEFAULT_CODES = frozenset(code for code, rule in RULES.items() if rule.default)


class Settings(NamedTuple):
    codes: frozenset[str] = DEFAULT_CODES
    target: Target = target_named(DEFAULT)
    assume: tuple[tuple[str, int], ...] = ()  # by `NAME` or `KERNEL.NAME`
    unsafe_fixes: bool = False

    def checks_comments_of(self, data: bytes) -> bool:
        """Whether a file may have a finding even without a kernel."""
        return (
            unused_noqa.CODE in self.codes
            and (b"ARL" in data or b"ascend-reduce-lint" in data)
            and b"noqa" in data.lower()
        )

    def assumed_for(self, kernel_name: str) -> dict[str, int]:
        """The sizes stated for one kernel, by plain name. One that names the kernel wins."""
        sizes = [(*key.rpartition("."), size) for key, size in self.assume]
        return {name: size for owner in ("", kernel_name) for kernel, _, name, size in sizes if kernel == owner}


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


def checked_sizes(sizes: Mapping[str, object]) -> dict[str, int]:
    """TOML reads `kernel.BLOCK = 64` as a table in a table. It comes out as "kernel.BLOCK"."""
    checked = {}
    for key, value in sizes.items():
        pairs = [(f"{key}.{name}", size) for name, size in value.items()] if isinstance(value, dict) else [(key, value)]
        for name, size in pairs:
            named = all(part.isidentifier() for part in str(name).split(".", 1))
            if not named or type(size) is not int or not 0 < size < 2**40:
                raise SettingsError(
                    "an assumed size needs a name and a whole number from 1 up, "
                    f"as in BLOCK=4096 or my_kernel.BLOCK=4096, not {name}={size!r}"
                )
            checked[name] = size
    return checked
