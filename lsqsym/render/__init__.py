"""Documents → terminal text, Markdown, LaTeX and HTML. Each renderer is imported when it is first needed."""

import shutil
import sys
from pathlib import Path

from lsqsym.errors import LsqError
from lsqsym.lesson.document import Document

FORMATS = ("text", "markdown", "latex", "html")
_EXTENSIONS = {
    ".txt": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}


def format_for(path: Path | None, chosen: str | None = None) -> str:
    """The format that was chosen, or else the one that the file's extension names."""
    if chosen or path is None or not path.suffix:
        return chosen or "text"
    if path.suffix.lower() not in _EXTENSIONS:
        more = " For a PDF, write a .tex file and run pdflatex on it." if path.suffix.lower() == ".pdf" else ""
        raise LsqError(f"No format has the extension {path.suffix}. Use .txt, .md, .tex or .html, or --format.{more}")
    return _EXTENSIONS[path.suffix.lower()]


def render(document: Document, format: str = "text", *, console: bool = False) -> str:
    """With `console`, text suits the width and encoding of standard output."""
    if format not in FORMATS:
        raise LsqError(f"There is no format {format}. Choose one of {', '.join(FORMATS)}.")
    if format != "text":
        from lsqsym.render import markup

        return {"markdown": markup.markdown, "latex": markup.latex, "html": markup.html}[format](document)
    from lsqsym.render import terminal

    if not console:
        return terminal.render(document)
    unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    return terminal.render(document, width=shutil.get_terminal_size().columns, unicode=unicode)
