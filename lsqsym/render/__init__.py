"""Documents → terminal text, Markdown, LaTeX and HTML. Each renderer is imported when it is first needed."""

import shutil
import sys

from lsqsym.errors import LsqError
from lsqsym.lesson.document import Document

FORMATS = ("text", "markdown", "latex", "html")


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
