"""The entry point. A command's module is loaded only when it is run."""

from __future__ import annotations

import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from ascend_reduce_lint import __version__
from ascend_reduce_lint.cli.streams import OutputError, abandon_output, check_all_writes
from ascend_reduce_lint.errors import MissingRequirement, SettingsError, Terminated
from ascend_reduce_lint.report.terminal import write_error

_COMMANDS = ("check", "rule", "server", "verify", "bench")
_OWN_OPTIONS = ("-h", "--help", "-V", "--version")
_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGALRM", "SIGUSR1", "SIGUSR2")


def _unwind_on_signals() -> None:
    """Turn each signal that would end the process into `Terminated`, so that every clean-up runs."""
    numbers = [getattr(signal, name) for name in _ENDING if hasattr(signal, name)]
    # Under `nohup`, or in a script's background job, some are meant to stay ignored.
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]

    def unwind(received: int, _: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_: None)  # a second one would cut the clean-up short
        raise Terminated(received)

    for number in numbers:
        signal.signal(number, unwind)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"ascend_reduce_lint.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*_COMMANDS, *_OWN_OPTIONS)
        return super().parse_args(ctx, args if named else ["check", *args])

    def main(self, *args: Any, **kwargs: Any) -> Any:
        check_all_writes()
        try:
            _unwind_on_signals()
            try:
                return super().main(*args, **kwargs)
            except SystemExit:
                sys.stdout.flush()
                sys.stderr.flush()
                raise
        except (SettingsError, MissingRequirement, OutputError) as error:
            with suppress(OutputError):
                sys.stdout.flush()
            with suppress(OutputError):
                write_error(str(error))
            status = 2
        except Terminated as signalled:
            status = 128 + signalled.number
        except Exception as error:  # Python's own status for this is 1, which would read as "findings remain"
            sys.excepthook(type(error), error, error.__traceback__)
            status = 2
        abandon_output()
        sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="ascend-reduce-lint %(version)s")
def main() -> None:
    """Find and fix in-loop reductions in Triton-Ascend kernels.

    With no command, `check` runs: `ascend-reduce-lint --fix path/`. For its options, such as --fix, --diff and
    --assume, see `ascend-reduce-lint check --help`.
    """
