"""The part of the build that runs in Pyodide, because bytecode suits only the Python that compiled it.

It sees the repository as /project, the installed packages as /parts/packages, and writes to /parts.
"""

import json
import marshal
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from sysconfig import get_path
from zipfile import ZIP_DEFLATED, ZipFile

Files = Iterable[tuple[str, bytes]]
PROJECT, PARTS, SITE = Path("/project"), Path("/parts"), Path(get_path("purelib"))
UNUSED = """
    */tests/* */benchmarks/* */__pycache__/* */.ruff_cache/* *.pyi *.pxd *.h *.a */RECORD bin/* share/* lsqsym/cli/*
    numpy/f2py/* numpy/testing/* numpy/random/_examples/* numpy/_core/*_tests.* rich/*
    sympy/categories/* sympy/crypto/* sympy/diffgeom/* sympy/holonomic/* sympy/liealgebras/* sympy/parsing/*/*
    sympy/physics/* sympy/stats/* sympy/testing/* sympy/vector/*
    _pyrepl/* doctest.py mailbox.py pdb.py pydoc.py unittest/* xml/dom/* xml/sax/* xmlrpc/*
""".split()  # noqa: SIM905
USED_EVEN_SO = """
    rich/__init__.py rich/_extension.py rich/cells.py rich/_unicode_data/_*.py rich/_unicode_data/unicode17*
    sympy/physics/__init__.py sympy/physics/matrices.py sympy/physics/units/[!t]*.py
""".split()  # noqa: SIM905
AS_WRITTEN = (
    "lsqsym/runtime/*",
    "_pyodide/*",
    "pyodide/*",
)  # The runtime's docstrings become comments in generated code.
NATIVE = ("*.so", "*.pyd")


def files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        name = prefix + path.relative_to(folder).as_posix()
        if (not matches(name, UNUSED) or matches(name, USED_EVEN_SO)) and path.is_file():
            yield name, path.read_bytes()


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def compiled(files: Files) -> Iterator[tuple[str, bytes]]:
    """Bytecode in place of source. Level 2 drops the docstrings and assertions."""
    for name, content in files:
        if name.endswith(".py"):
            code = compile(content, name, "exec", dont_inherit=True, optimize=0 if matches(name, AS_WRITTEN) else 2)
            yield f"{name}c", MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
        else:
            yield name, content


def write(archive: str, files: Files) -> None:
    with ZipFile(PARTS / archive, "w", ZIP_DEFLATED, compresslevel=9) as target:
        for name, content in files:
            target.writestr(name, content)


def libraries() -> None:
    """Pure Python joins the standard library, which is imported straight from its archive. NumPy must be unpacked."""
    warnings.simplefilter("ignore", SyntaxWarning)  # About other people's code.
    with ZipFile(PROJECT / "playground/node_modules/pyodide/python_stdlib.zip") as source:
        standard = [(name, source.read(name)) for name in source.namelist() if not matches(name, ["*/", *UNUSED])]
    pure = [(name, content) for name, content in files_in(PARTS / "packages/pure") if not matches(name, NATIVE)]
    write("python.zip", compiled([*standard, *pure]))
    write("numpy.zip", compiled(files_in(PARTS / "packages/wasm")))


def lsqsym() -> None:
    """Answering for the first example also compiles the templates, so the archive takes those along."""
    sources = [*files_in(PROJECT / "lsqsym", "lsqsym/"), *files_in(PROJECT / "templates", "lsqsym/templates/")]
    sources += [each for each in files_in(PROJECT / "playground/python") if each[0] != "pack.py"]
    copied = [each for each in sources if fnmatch(each[0], "lsqsym/runtime/*.py")]  # Into generated code.
    files = [*compiled(sources), *copied]
    write("lsqsym.zip", files)
    for archive in "numpy.zip", "lsqsym.zip":
        with ZipFile(PARTS / archive) as packed:
            packed.extractall(SITE)
    sys.path.append(str(PARTS / "python.zip"))
    os.environ["XDG_CACHE_HOME"] = str(SITE / "cache")
    bridge = import_module("bridge")
    example = json.loads((PROJECT / "playground/src/examples.json").read_text("utf-8"))[0]
    names, *rows = (row.split(",") for row in example["table"].split(";"))
    request = {"model": example["model"], "table": {"names": names, "rows": rows}}
    first = {"fit": bridge.fit(**request), "lesson": bridge.lesson(**request, route="")}
    (PARTS / "first.json").write_text(json.dumps(bridge.plain(first)), "utf-8")
    write("lsqsym.zip", [*files, *files_in(SITE / "cache", "cache/")])


if __name__ == "__main__":
    {"libraries": libraries, "lsqsym": lsqsym}[sys.argv[1]]()
