"""`ascend-reduce-lint server`"""

from __future__ import annotations

import signal
from importlib.util import find_spec
from typing import Any

import click

from ascend_reduce_lint.cli.options import configuration_from, settings_options
from ascend_reduce_lint.errors import MissingRequirement, install_command


@click.command()
@settings_options
def server(**options: Any) -> None:
    """Serve an editor over standard input and output, in the Language Server Protocol."""
    configuration_from(options)  # a wrong flag is an error now, not at the first file
    if find_spec("pygls") is None:
        raise MissingRequirement(f"the server needs pygls; run {install_command('server')}")
    from ascend_reduce_lint.server.protocol import Server

    # It writes no file, and unwinding would wait for the thread that reads standard input.
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    with open(1, "wb", closefd=False) as stdout:  # pygls closes it
        Server(lambda: configuration_from(options)).start_io(stdout=stdout)
