"""Runs a compiler or an interpreter for a check."""

import subprocess
from collections.abc import Sequence


def failure_of(command: Sequence[str], folder: str | None, mark: str) -> str | None:
    """None if the command succeeds. Otherwise the first line of its errors that has the `mark`, or else the first."""
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        return str(error.strerror)
    if not done.returncode:
        return None
    lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
    return next((line for line in lines if mark in line), lines[0])
