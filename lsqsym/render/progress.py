"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """Gives a function that takes the share done. The bar appears at its first call, and only on a terminal."""
    with ExitStack() as stack:

        @cache
        def started() -> tuple[Any, Any]:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            return bar, bar.add_task(label, total=1)

        def show(share: float) -> None:
            bar, task = started()
            bar.update(task, completed=share)

        yield show if sys.stderr.isatty() else None
