"""Knows whether this process was forked while Polars had its threads. It would wait for them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from lsqsym.errors import LsqError

_had_threads = _lost_threads = False


def polars_works() -> bool:
    return not _lost_threads


def require_polars(task: str) -> None:
    if _lost_threads:
        raise LsqError(
            f"{task} needs Polars, which would hang: this process was forked after Polars had run. "
            'Start the processes with multiprocessing.get_context("spawn").'
        )


def _polars_has_threads() -> bool:
    """Importing it starts no workers. Only Linux lists the threads, so elsewhere assume the worst."""
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(path.read_bytes())
    return not names or any(re.match(rb"polars-\d|async-executor", name) for name in names)


def _before_fork() -> None:
    global _had_threads
    _had_threads = "polars" in sys.modules and _polars_has_threads()


def _in_child() -> None:
    global _lost_threads
    _lost_threads |= _had_threads


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
