"""Documents → terminal text, Markdown, LaTeX, slides and HTML. Each renderer is imported when it is first needed."""

import shutil
import sys

from lsqsym.errors import LsqError
from lsqsym.lesson.document import Document

FORMATS = ("text", "markdown", "latex", "beamer", "html")


def render(document: Document, format: str = "text", *, console: bool = False, fragment: bool = False) -> str:
    """With `console`, text suits the width and encoding of standard output. A `fragment` goes in another document."""
    if format not in FORMATS:
        raise LsqError(f"There is no format {format}. Choose one of {', '.join(FORMATS)}.")
    if format != "text":
        from lsqsym.render import markup

        writers = {"markdown": markup.markdown, "latex": markup.latex, "beamer": markup.beamer, "html": markup.html}
        return writers[format](document, whole_page=not fragment)
    if fragment:
        raise LsqError("Plain text has no fragment. Choose the format latex, beamer, markdown or html.")
    from lsqsym.render import terminal

    if not console:
        return terminal.render(document)
    unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    return terminal.render(document, width=shutil.get_terminal_size().columns, unicode=unicode)
