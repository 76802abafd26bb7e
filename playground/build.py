"""Builds the playground into build/playground: a folder for any static host. `make playground` runs this."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from lsqsym.lesson.document import Document
from lsqsym.render.font import font_file
from lsqsym.render.markup import html_parts

HERE = Path(__file__).resolve().parent
SITE, PARTS = HERE.parent / "build/playground", HERE.parent / "build/playground-parts"
PYODIDE = HERE / "node_modules/pyodide"
ARCHIVES = ("python.zip", "numpy.zip", "lsqsym.zip")
# Latin, Greek, punctuation, the letter-like signs and operators, and the bold alphabets.
MATHS = (range(0x20, 0x400), range(0x2000, 0x2300), range(0x1D400, 0x1D434), range(0x1D6A8, 0x1D6E2))


def run(*words: str | Path) -> None:
    subprocess.run(words, cwd=HERE, check=True)


def install_packages() -> None:
    runtime = json.loads((PYODIDE / "pyodide-lock.json").read_text("utf-8"))["info"]
    pins = [line for line in (HERE / "requirements.txt").read_text("utf-8").splitlines() if "==" in line]
    numpy = next(pin for pin in pins if pin.startswith("numpy=="))
    wasm = ["--platform", f"pyemscripten_{runtime['abi_version']}_wasm32", "--python-version", runtime["python"]]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:"]
    run(*pip, "--target", PARTS / "packages/wasm", *wasm, "--ignore-requires-python", numpy)
    run(*pip, "--target", PARTS / "packages/pure", *(pin for pin in pins if pin != numpy))


def pack_libraries() -> None:
    """This is the slow step, so it is repeated only when what it depends on has changed."""
    inputs = (HERE / "requirements.txt", HERE / "python/pack.py", PYODIDE / "package.json")
    stamp = PARTS / hashlib.sha256(b"".join(map(Path.read_bytes, inputs))).hexdigest()
    if not stamp.exists():
        shutil.rmtree(PARTS, ignore_errors=True)
        install_packages()
        run("node", "pack.mjs", PARTS, "libraries")
        stamp.touch()


def write_site() -> None:
    shutil.rmtree(SITE, ignore_errors=True)
    SITE.mkdir(parents=True)
    runtime = (PYODIDE / name for name in ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"))
    for path in (
        HERE / "index.html",
        HERE / "icon.svg",
        *runtime,
        *(PARTS / name for name in (*ARCHIVES, "first.json")),
    ):
        shutil.copy(path, SITE)
    (SITE / "lesson.css").write_text(html_parts(Document("", ()))[0], "utf-8")
    (SITE / "maths.woff").write_bytes(font_file("".join(chr(code) for block in MATHS for code in block)))
    size = sum((SITE / name).stat().st_size for name in ARCHIVES)
    options = ["--bundle", "--minify", "--format=esm", "--target=es2023", "--log-level=warning"]
    options += [f"--outdir={SITE}", f"--define:ARCHIVE_BYTES={size}", "--external:*.woff", "--external:./pyodide.mjs"]
    run(
        shutil.which("npx") or "npx",
        "--no",
        "--",
        "esbuild",
        "src/main.ts",
        "src/worker.ts",
        "src/style.css",
        "src/print.css",
        *options,
    )


if __name__ == "__main__":
    pack_libraries()
    run("node", "pack.mjs", PARTS, "lsqsym")
    write_site()
