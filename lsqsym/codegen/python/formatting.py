"""Lays generated Python out as Ruff does by default, so that it passes a project's checks as it is."""

import subprocess
import sys

PYTHON_WIDTH = 88


def formatted(source: str) -> str:
    if sys.platform == "emscripten":  # A browser can start no program.
        return source
    from ruff import find_ruff_bin

    command = [find_ruff_bin(), "format", "--isolated", "--no-cache", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout.decode()
