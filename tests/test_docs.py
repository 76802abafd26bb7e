"""Every example in the docs runs, and shows real output.

A page's `python` blocks run in one namespace. In a `console` block, each `$ ` line must succeed, and the lines below
it must appear in its output in order. A `…` stands for anything. A `c` block is saved as main.c.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TOOLS = {"c.md": "cc", "recipes.md": "cc", "javascript.md": "node"}


def run_session(block, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1", "COLUMNS": "100"}
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        done = subprocess.run(f"exec 2>&1\n{command}", shell=True, cwd=folder, env=environment, capture_output=True)
        output = done.stdout.decode()
        assert done.returncode == (2 if shown.startswith("Error: ") else 0), f"{command}\n{output}"
        rest = " ".join(output.split())
        for piece in (" ".join(each.split()) for each in re.split("[…\n]", shown)):
            assert piece in rest, f"{command}\ndoes not print\n{piece}\nbut\n{output}"
            rest = rest[rest.index(piece) + len(piece) :]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    if page.name in TOOLS and not shutil.which(TOOLS[page.name]):
        pytest.skip(f"there is no {TOOLS[page.name]}")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text, namespace = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "c":
            (tmp_path / "main.c").write_text(block, "utf-8")
        elif language == "console":
            run_session(block, tmp_path)
    for link in re.findall(r"\]\((?!http)([\w./-]+\.\w+)[#)]", text):
        assert (page.parent / link).exists(), link
