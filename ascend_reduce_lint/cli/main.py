"""The entry point. A command's module is loaded only when it is run."""

from __future__ import annotations

import signal
import sys
from importlib import import_module
from typing import Any

import click

from ascend_reduce_lint import __version__
from ascend_reduce_lint.errors import MissingRequirement, SettingsError
from ascend_reduce_lint.report.terminal import write_error

_COMMANDS = ("check", "rule", "verify", "bench")
_OWN_OPTIONS = ("-h", "--help", "-V", "--version")


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C would cut the clean-up short, and leave the workers waiting for ever."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"ascend_reduce_lint.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*_COMMANDS, *_OWN_OPTIONS)
        return super().parse_args(ctx, args if named else ["check", *args])

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")
        signal.signal(signal.SIGINT, _interrupt_once)
        try:
            return super().invoke(ctx)
        except (SettingsError, MissingRequirement) as error:
            write_error(str(error))
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="ascend-reduce-lint %(version)s")
def main() -> None:
    """Find and fix in-loop reductions in Triton-Ascend kernels.

    With no command, `check` runs: `ascend-reduce-lint --fix path/`. For its options, such as --fix, --diff and
    --assume, see `ascend-reduce-lint check --help`.
    """
