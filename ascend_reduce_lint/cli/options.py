"""The options that `check` and `verify` share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from ascend_reduce_lint.engine.config import Configuration, Table
from ascend_reduce_lint.errors import SettingsError
from ascend_reduce_lint.report.terminal import write_warning
from ascend_reduce_lint.ub.targets import DEFAULT

Command = TypeVar("Command", bound=Callable[..., Any])
_LISTS = ("select", "extend_select", "ignore", "exclude", "extend_exclude")
_SINGLE = ("target", "unsafe_fixes", "force_exclude", "respect_gitignore")
_OPTIONS = (
    click.option("--select", multiple=True, metavar="RULES", help="Run these rules: codes, prefixes or ALL."),
    click.option("--extend-select", multiple=True, metavar="RULES", help="Run these rules as well."),
    click.option("--ignore", multiple=True, metavar="RULES", help="Do not run these rules."),
    click.option("--target", metavar="CHIP", help="Ascend910B (default), Ascend910_93, Ascend950 or Ascend310B."),
    click.option("--assume", multiple=True, metavar="[KERNEL.]NAME=SIZE", help="State a size. It wins over the file."),
    click.option("--exclude", multiple=True, metavar="GLOBS", help="Skip these paths, in place of the setting."),
    click.option("--extend-exclude", multiple=True, metavar="GLOBS", help="Skip these paths as well."),
    click.option("--force-exclude/--no-force-exclude", default=None, help="Skip excluded files even when named."),
    click.option("--respect-gitignore/--no-respect-gitignore", default=None, help="Skip what git ignores (default)."),
    click.option("--config", type=click.Path(exists=True, dir_okay=False), help="Read settings from this TOML file."),
    click.option("--isolated", is_flag=True, help="Read no settings file."),
)


def settings_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def items_of(values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def pairs_of(values: tuple[str, ...]) -> dict[str, str]:
    return {name.strip(): text.strip() for name, _, text in (item.partition("=") for item in items_of(values))}


def configuration_from(options: dict[str, Any], default_target: str = DEFAULT) -> Configuration:
    for name in (*_LISTS, "assume"):
        # An unset shell variable must not pass for "no rules" or "exclude nothing".
        if not all(items_of((value,)) for value in options[name]):
            raise SettingsError(f"--{name.replace('_', '-')} is empty")
    flags: Table = {name: items_of(options[name]) for name in _LISTS if options[name]}
    flags |= {name: options[name] for name in _SINGLE if options.get(name) is not None}
    sizes = pairs_of(options["assume"])
    flags["assume"] = {name: int(text) if text.isdecimal() and len(text) < 20 else text for name, text in sizes.items()}
    flags = {name.replace("_", "-"): value for name, value in flags.items()}
    return Configuration(flags, options["config"], options["isolated"], default_target)


def warn_of_idle_sizes(configuration: Configuration, files: Iterable[tuple[str, bytes | None]]) -> None:
    """Each file is a path, with its bytes unless they are on disk."""
    if sizes := configuration.flags["assume"]:
        from ascend_reduce_lint.engine.assumptions import unmatched

        for key in unmatched(sizes, files):
            write_warning(f"--assume {key} matches no kernel: none has such a parameter, or reads such a global")
