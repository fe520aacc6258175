"""Failures that are reported as a message, never as a traceback."""


class SourceError(Exception):
    """One file could not be read, parsed or written."""


class ParseError(SourceError):
    """A syntax error, with its row where Python gives one."""

    def __init__(self, reason: str, row: int = 0) -> None:
        self.reason, self.row = reason, row
        super().__init__(self.at(f"line {row}"))

    def at(self, place: str) -> str:
        return f"syntax error at {place}: {self.reason}" if self.row else self.reason


class SettingsError(Exception):
    """A flag or a configuration file is wrong."""


class MissingRequirement(Exception):
    """A command needs a package or a device that is not there."""


class Terminated(BaseException):
    """A signal asked the process to end. Like KeyboardInterrupt, it passes through `except Exception`."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def brief(error: BaseException) -> str:
    """The last line of another library's message, which is where Triton gives the cause."""
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:200]


def install_command(extra: str) -> str:
    return f'pip install ".[{extra}]" in the ascend-reduce-lint checkout'


def suggestion(wrong: str, choices: list[str]) -> str:
    """The end of a message about a misspelt name."""
    from difflib import get_close_matches

    close = get_close_matches(wrong, choices, n=1, cutoff=0.5)
    return f"; did you mean {close[0]!r}?" if close else f"; expected one of {', '.join(choices)}"
