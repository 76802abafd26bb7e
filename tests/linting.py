"""The checks that another project might run on generated Python, each at its defaults."""

import subprocess
import sys

TOOLS = (
    ["ruff", "format", "--check", "--isolated"],
    ["ruff", "check", "--isolated"],
    ["mypy", "--strict"],
    ["pyright", "--pythonpath", sys.executable],
)


def assert_passes_linters(folder):
    for tool in TOOLS:
        done = subprocess.run([sys.executable, "-m", *tool, "."], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
