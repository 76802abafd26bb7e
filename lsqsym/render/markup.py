"""A document as Markdown, LaTeX, slides or HTML, through the templates of those names."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from html import escape
from itertools import count
from math import isfinite

from jinja2 import Environment

from lsqsym.codegen.rendering import new_environment
from lsqsym.lesson.document import Block, Document, Inline, Plot, Section, Series
from lsqsym.lesson.maths import Chain, Math, Number
from lsqsym.render import slides, tex_maths, text_plots
from lsqsym.render.layout import COLUMN, PAPER, TYPESET, Page
from lsqsym.render.mathml import mathml, text_of
from lsqsym.render.slide_sizes import SMALLEST_SCALE
from lsqsym.render.svg import svg
from lsqsym.render.text_maths import Characters


def markdown(document: Document, *, whole_page: bool = True) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_<>\[\]$|&#~])", r"\\\1", Characters().plain(words))

    def math(node: Math) -> str:
        # GitHub typesets only so many formulas on a page, so a plain number stays text.
        return Characters().line(node) if _is_number(node) else f"$`{tex_maths.WEB(node)}`$"

    page = _render("document.md", document, text, math, tex=tex_maths.WEB, draw=_drawn, fragment=not whole_page)
    return re.sub(r"\n{3,}", "\n\n", page).strip() + "\n"


def latex(document: Document, *, whole_page: bool = True) -> str:
    if whole_page:
        return _tex("document.tex", document, fragment=False, page=PAPER)
    return _tex("fragment.tex", document, fragment=True, page=COLUMN, label=_fingerprint(document.blocks))


def beamer(document: Document, *, whole_page: bool = True) -> str:
    return _tex(
        "slides.tex" if whole_page else "frames.tex",
        document,
        fragment=not whole_page,
        frames=slides.frames(document),
        smallest_scale=SMALLEST_SCALE,
    )


def _tex(template: str, document: Document, **helpers: object) -> str:
    tex = tex_maths.PRINT
    helpers |= {"tex": tex, "points": _points, "row_end": tex_maths.row_end}
    return _render(template, document, tex_maths.escaped, lambda node: f"${tex(node)}$", **helpers)


def html(document: Document, *, whole_page: bool = True, font: bytes | None = None) -> str:
    """The page holds its `font`, which by default is cut to the glyphs that it may need."""
    page = _html("page.html" if whole_page else "fragment.html", document)
    if font is None:
        from lsqsym.render.font import font_file

        font = font_file(page)
    source = f"url(data:font/woff;base64,{b64encode(font).decode()})"
    return page.replace("</style>", f'@font-face {{ font-family: "lsqsym math"; src: {source}; }}\n</style>', 1)


def html_parts(document: Document, width: float = TYPESET.width) -> tuple[str, str]:
    """The style sheet and the element, for a site that serves the first and the font as files. `width` is in ems."""
    page = _html("fragment.html", document, replace(TYPESET, width=width))
    style, _, element = page.removeprefix("<style>").partition("</style>")
    return style, element


def moodle_html(document: Document) -> str:
    """With its mathematics in TeX, which Moodle's MathJax sets."""

    def math(node: Math) -> str:
        return Characters().line(node) if _is_number(node) else rf"\({escape(tex_maths.WEB(node), quote=False)}\)"

    return _render("question.html", document, text_of, math)


def _html(template: str, document: Document, page: Page = TYPESET) -> str:
    return _render(template, document, text_of, mathml, mathml=mathml, svg=svg, page=page)


def _render(
    template: str, document: Document, text: Callable[[str], str], math: Callable[[Math], str], **helpers: object
) -> str:
    def cell(part: str | Math) -> str:
        return text(part) if isinstance(part, str) else math(part)

    def inline(parts: Inline) -> str:
        return "".join(map(cell, parts))

    loaded = _environment().get_template(f"{template}.jinja")
    counters = {"next_section": count().__next__, "next_equation": count(1).__next__}
    return loaded.render({"page": TYPESET, **counters, **helpers}, document=document, cell=cell, inline=inline)


def _fingerprint(blocks: Iterable[Block]) -> str:
    """The same for the same content. Plots are left out, because their last digits vary by machine."""
    kept = (block for block in blocks if not isinstance(block, Plot))
    parts = [(each.title, _fingerprint(each.blocks)) if isinstance(each, Section) else each for each in kept]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:6]


@cache
def _environment() -> Environment:
    # Braces and percent signs belong to TeX, so the templates use other marks.
    environment = new_environment("documents").overlay("<%", "%>", "<<", ">>", "<#", "#>")
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def _is_number(node: Math) -> bool:
    return (
        all(isinstance(part, Number) for _, part in node.parts) if isinstance(node, Chain) else isinstance(node, Number)
    )


def _drawn(plot: Plot) -> str:
    return "\n".join(line.rstrip() for line in text_plots.draw(plot, 72, Characters()))


def _points(series: Series) -> str:
    pairs = zip(series.x, series.y, strict=True)
    return "\n".join(f"({x:.12g},{y if isfinite(y) else float('nan'):.12g})" for x, y in pairs)
