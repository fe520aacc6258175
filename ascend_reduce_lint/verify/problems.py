"""Why a fix is not applied."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Cause(str, Enum):
    """The values are those of the JSON output."""

    DIFFERS = "differs"
    BROKEN = "does-not-compile"
    OVERFLOWS = "overflows"
    SINGLE_BUFFERED = "loses-double-buffering"
    SLOWER = "slower"

    UNKNOWN_ARGUMENT = "unknown-argument"
    NO_CALLER = "no-caller"
    ORIGINAL_BROKEN = "original-does-not-compile"
    ORIGINAL_OVERFLOWS = "original-overflows"
    COMPILER_CRASHED = "compiler-crashed"
    NOT_REACHED = "not-reached"
    NEVER_LAUNCHED = "never-launched"
    ORIGINAL_RAISED = "original-raised"
    NOT_COMPARED = "not-compared"
    CAP_NOT_COMPILED = "cap-not-compiled"

    NO_GAIN = "no-gain"
    GAIN_UNKNOWN = "gain-unknown"


LACKS_ROOM = frozenset({Cause.OVERFLOWS, Cause.SINGLE_BUFFERED})
OBJECTIONS = LACKS_ROOM | {Cause.DIFFERS, Cause.BROKEN, Cause.SLOWER}


class Problem(NamedTuple):
    cause: Cause
    text: str


class NotCheckable(Exception):
    def __init__(self, cause: Cause, text: str) -> None:
        self.problem = Problem(cause, text)
