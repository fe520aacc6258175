"""Writing styled text. Whatever came from the user stays text: no markup, no control characters."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from typing import TextIO

# A line is pieces of text, each with a rich style or "".
Line = list[tuple[str, str]]
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shown_path(path: str) -> str:
    shown = path.removeprefix(os.path.join(os.getcwd(), ""))
    # A CI runner takes a line that starts with `::` for a command.
    return os.path.join(os.curdir, shown) if shown.lstrip().startswith("::") else shown


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def write(lines: Iterable[Line], stream: TextIO) -> None:
    if os.environ.get("NO_COLOR") or not (stream.isatty() or os.environ.get("FORCE_COLOR")):
        stream.write("".join("".join(printable(piece) for piece, _ in line) + "\n" for line in lines))
        return
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    segments = []
    for line in lines:
        segments += [
            *(Segment(printable(piece), Style.parse(style or "none")) for piece, style in line),
            Segment.line(),
        ]
    Console(file=stream, force_terminal=True).print(Segments(segments), crop=False)


def write_error(message: str) -> None:
    write([[("error", "bold red"), (f": {message}", "")]], sys.stderr)


def write_warning(message: str) -> None:
    write([[("warning", "bold yellow"), (f": {message}", "")]], sys.stderr)
