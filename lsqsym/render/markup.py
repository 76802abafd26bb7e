"""A document as Markdown, LaTeX or HTML, through the templates of those names."""

import re
from collections.abc import Callable
from functools import cache
from math import isfinite

from jinja2 import Environment, PackageLoader, StrictUndefined

from lsqsym.lesson.document import Document, Inline, Plot, Series
from lsqsym.lesson.maths import Chain, Math, Number
from lsqsym.render import tex_maths, text_plots
from lsqsym.render.layout import TYPESET
from lsqsym.render.mathml import mathml, text_of
from lsqsym.render.text_maths import Characters


def markdown(document: Document) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_<>\[\]$|&#~])", r"\\\1", Characters().plain(words))

    def math(node: Math) -> str:
        # GitHub typesets only so many formulas on a page, so a plain number stays text.
        return Characters().line(node) if _is_number(node) else f"$`{tex_maths.WEB(node)}`$"

    page = _render("document.md", document, text, math, tex=tex_maths.WEB, draw=_drawn, escape=tex_maths.WEB.word)
    return re.sub(r"\n{3,}", "\n\n", page).strip() + "\n"


def latex(document: Document) -> str:
    tex = tex_maths.PRINT
    return _render("document.tex", document, tex_maths.escaped, lambda node: f"${tex(node)}$", tex=tex, points=_points)


def html(document: Document, *, whole_page: bool = True) -> str:
    template = "page.html" if whole_page else "fragment.html"
    return _render(template, document, text_of, mathml, mathml=mathml, svg=_svg)


def _render(
    template: str, document: Document, text: Callable[[str], str], math: Callable[[Math], str], **helpers: object
) -> str:
    def cell(part: str | Math) -> str:
        return text(part) if isinstance(part, str) else math(part)

    def inline(parts: Inline) -> str:
        return "".join(map(cell, parts))

    loaded = _environment().get_template(f"{template}.jinja")
    return loaded.render(document=document, page=TYPESET, cell=cell, inline=inline, **helpers)


@cache
def _environment() -> Environment:
    # Braces and percent signs belong to TeX, so the templates use other marks.
    environment = Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),
        loader=PackageLoader("lsqsym.templates", "documents"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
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


def _svg(plot: Plot) -> str:
    from lsqsym.render.figures import figure, svg

    return svg(lambda: figure(plot))
