"""A progress bar on standard error, shown only on a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")


def tracked(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    console = Console(stderr=True)
    # No refresh thread: workers are forked while the bar is up.
    options = {"transient": True, "auto_refresh": False, "redirect_stdout": False, "disable": not console.is_terminal}
    with Progress(console=console, **options) as progress:  # type: ignore[arg-type]
        task = progress.add_task(title, total=total)
        for done, item in enumerate(items, 1):
            progress.update(task, completed=done, refresh=done % max(total // 100, 1) == 0)
            yield item
