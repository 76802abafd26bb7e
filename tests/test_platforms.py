"""What a machine can do to lsqsym: forks, damaged caches, broken libraries, odd paths and failing streams."""

import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lsqsym
from lsqsym.codegen.c.running import compiler, run_on_rows

LINE = "y = a + b*x"
FIT = "fit", LINE, "data.csv"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, a shell and /dev/full")
needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("x,y\n0,1\n1,3\n2,5\n3,7\n")


def python(script, **variables):
    words = [sys.executable, "-c", script]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shell(*arguments, redirect):
    line = f"{shlex.join([sys.executable, '-m', 'lsqsym', *arguments])} {redirect}"
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    return subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)


def in_forked_child(first, then):
    """What `then` gives in a pool that is forked after `first`."""
    Path("long.csv").write_text("x,y,k\n" + "".join(f"{x},{1 + 2 * x},{x % 2}\n" for x in range(30_000)))
    return python(f"""
import multiprocessing, lsqsym, polars as pl
LINE = {LINE!r}
{first}
def work():
    try:
        return {then}
    except lsqsym.LsqError as error:
        return error
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(120))
""").strip()


@linux
@pytest.mark.parametrize("first", ["lsqsym.fit(LINE, 'long.csv')", "pl.read_csv('long.csv')"])
def test_a_forked_child_fits_a_long_file(first):
    assert in_forked_child(first, "lsqsym.fit(LINE, 'long.csv').coefficients['b']") == "2.0"


@linux
def test_a_forked_child_fits_groups_only_if_polars_has_not_run():
    groups = "lsqsym.fit_groups(LINE, 'long.csv', 'k')['b'].to_list()"
    assert in_forked_child("", groups) == "[2.0, 2.0]"
    assert 'get_context("spawn")' in in_forked_child(groups, groups)


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:30], lambda old: old[:-99] + bytes(99)])
def test_a_damaged_template_cache_is_rebuilt(tmp_path, damage):
    def generate():
        return python(
            f"import lsqsym; print(lsqsym.generate({LINE!r}, check=False))", XDG_CACHE_HOME=str(tmp_path / "cache")
        )

    source = generate()
    damaged = {path: damage(path.read_bytes()) for path in tmp_path.rglob("*.template")}
    for path, content in damaged.items():
        path.write_bytes(content)
    assert damaged and generate() == source
    assert all(path.read_bytes() != content for path, content in damaged.items())


def test_a_damaged_numba_cache_is_rebuilt(tmp_path):
    def compiles():
        script = f"""
import lsqsym, numpy as np
from lsqsym.codegen.groups import loops_of
assert lsqsym.fit({LINE!r}, "data.csv", engine="numba").coefficients["b"] == 2
totals = np.zeros((2, 1, 1))
loops_of("numba").add_to(totals, np.array([[[3.0]], [[0.0]]]))
assert totals.sum() == 3
"""
        return python(script, XDG_CACHE_HOME=str(tmp_path / "cache"), NUMBA_DEBUG_CACHE="1").count("data saved")

    assert (count := compiles()) > 1
    for pattern, length in ("*.nbi", 0), ("*.nbc", 500):
        for path in tmp_path.rglob(pattern):
            os.truncate(path, length)
        assert compiles() == count
    assert compiles() == 0


@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_a_numba_that_cannot_be_imported(error):
    Path("numba.py").write_text(f"raise {error}('Numba needs another NumPy.')")
    output = python(f"""
import lsqsym
from lsqsym.fitting import engines
engines._CACHED_START = engines._COMPILING_START = 0
print(lsqsym.fit({LINE!r}, "data.csv").coefficients["b"], engines.choose_engine(None, 1e9, str))
try:
    lsqsym.fit({LINE!r}, "data.csv", engine="numba")
except lsqsym.LsqError as error:
    print(error)
""")
    assert output.startswith("2.0 numpy\nNumba cannot be imported (Numba needs another NumPy).")


@needs_c
def test_the_c_check_passes_bytes_that_text_streams_would_change():
    rows = np.frombuffer(b"\r\n\x1a\n\r\n\x1a\x3f" * 3).reshape(3, 1)
    assert (run_on_rows("", "double", "out[0] = in[0];", rows, 1) == rows).all()


@linux
@needs_c
@pytest.mark.parametrize(
    ("name", "form"), [(r"tools\cc", "{} -g"), (r"my tools\cc", "{}"), (r"my tools\\cc", '"{}" -g')]
)
def test_cc_keeps_its_backslashes(tmp_path, monkeypatch, name, form):
    (path := tmp_path / name).write_text('#!/bin/sh\nexec cc "$@"\n')
    path.chmod(0o755)
    monkeypatch.setenv("CC", form.format(path))
    assert compiler()[0] == str(path)
    assert "#ifndef" in lsqsym.generate(LINE, "c")


def test_cc_with_an_open_quotation_mark(monkeypatch):
    monkeypatch.setenv("CC", '"cc')
    with pytest.raises(lsqsym.LsqError, match="never closed"):
        compiler()


@pytest.mark.parametrize("backend", ["module://absent_inline.backend", "absent"])
def test_a_plot_needs_no_backend(command, backend):
    done = command(*FIT, "--plot", "fit.png", env=os.environ | {"MPLBACKEND": backend})
    assert done.returncode == 0, done.stderr
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")


@linux
@pytest.mark.parametrize(
    ("arguments", "redirect", "message"),
    [
        (FIT, ">/dev/full", "standard output: No space left"),
        (FIT, ">&-", "standard output: it is closed"),
        ((*FIT, "--rolling", "3"), ">&-", "standard output: it is closed"),
        ((*FIT, "-o", "/dev/full"), "", "/dev/full: No space left"),
        (("--help",), ">/dev/full", "No space left"),
        (("--version",), ">/dev/full", "No space left"),
        (("fit", LINE, "-"), "<&-", "standard input"),
        (("fit", LINE, "-", "--residuals", "data.csv"), "<data.csv", "data.csv is an input"),
        (("fit", LINE, "-", "--rolling", "3", "-o", "data.csv"), "<data.csv", "data.csv is an input"),
    ],
)
def test_a_stream_that_fails_gives_one_line(arguments, redirect, message):
    data, done = Path("data.csv").read_text(), shell(*arguments, redirect=redirect)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
    assert Path("data.csv").read_text() == data


@linux
def test_closed_streams_that_are_not_needed():
    assert shell(*FIT, "-o", "fit.json", redirect="<&- >&- 2>&-").returncode == 0
    assert json.loads(Path("fit.json").read_text())["coefficients"]["b"] == 2
    assert shell(*FIT, "--rolling", "3", redirect="2>&-").stdout.startswith("a,b,")


@linux
@pytest.mark.parametrize("mode", [0o600, 0o775])
def test_an_output_keeps_its_mode(command, mode):
    (path := Path("fit.txt")).touch()
    path.chmod(mode)
    assert command(*FIT, "-o", path).returncode == 0
    assert path.read_text("utf-8") and stat.S_IMODE(path.stat().st_mode) == mode
