import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import lsqsym
from lsqsym.lesson import maths
from lsqsym.lesson.document import Document, equations
from lsqsym.render import render, terminal

X, Y = [1, 2, 3, 4, 5, 7, 8, 9, 11], [2, 3, 5, 4, 8, 9, 7, 12, 11]


@pytest.mark.parametrize("unicode", [True, False])
@pytest.mark.parametrize("width", [60, 80, 120])
def test_text_fits_any_width(width, unicode):
    document = lsqsym.explain("y = [poly(x, 6)]", {"x": X, "y": Y}, route="all").document
    text = terminal.render(document, width=width, unicode=unicode)
    assert max(map(len, text.splitlines())) <= width
    assert unicode or (text.isascii() and "\\" not in text)


@pytest.mark.parametrize(("format", "dot"), [("latex", r"( \cdot"), ("html", "(</mi><mo>·")])
def test_no_dot_follows_the_bracket_of_a_broken_line(format, dot):
    long = maths.Fenced(maths.added([(False, maths.ONE)] + [(False, maths.Name("x"))] * 40))
    assert dot not in render(Document("", (equations(long),)), format)


def test_a_console_without_unicode_gets_ascii():
    command = [sys.executable, "-m", "lsqsym", "derive", "y = a + b*x"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"S_r = sum (y_i - a - b x_i)^2" in done.stdout


def test_the_terminal_renderer_is_light():
    code = "import sys, lsqsym.render.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"matplotlib", "jinja2", "sympy", "lsqsym.lesson.calculus"}.isdisjoint(loaded)


def test_html_is_self_contained_and_keeps_names():
    name, texts = r"<i>5%_\$", []
    page = lsqsym.explain(f"y = a + b*`{name}`", {name: X, "y": Y}).render("html")
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.feed(page)
    assert all(each.count("<span>") != 1 for each in re.findall("<mtext>(.*?)</mtext>", page)), "a name would break"
    assert name in "".join(texts) and "<svg" in page and not re.search(r'<script|(src|href)="[^#]', page)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
@pytest.mark.parametrize("model", ["y = [poly(x, 4)]", "y = [1, sin(x), where(x < 4, 1/x, 0)]", "y = [x, 2*x^2 - x]"])
def test_latex_keeps_inside_the_margins(model, tmp_path):
    lesson = lsqsym.explain(model, {"x": X, "y": Y}, route="all", weights="x", notation="statistics")
    check_latex(lesson, tmp_path)


def check_latex(lesson, tmp_path):
    (tmp_path / "a.tex").write_text(lesson.render("latex"), "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "a.tex"], cwd=tmp_path, check=True)
    assert "Overfull" not in (tmp_path / "a.log").read_text("latin-1")


@pytest.mark.parametrize(
    "options",
    [
        {"grid": "x=-10:10"},
        {"data": {"x": X, "y": Y}, "subject_to": ["a0 = 1", "a1 + a3 = 0.5"], "ridge": 2, "route": "all"},
    ],
)
def test_grids_and_restrictions_suit_every_format(options, tmp_path):
    lesson = lsqsym.explain("y = [poly(x, 3)]", **options)
    text = terminal.render(lesson.document, width=60, unicode=False)
    assert max(map(len, text.splitlines())) <= 60 and "\\" not in text
    assert "<math" in lesson.render("html") and "```math" in lesson.render("markdown")
    if shutil.which("pdflatex"):
        check_latex(lesson, tmp_path)


@pytest.mark.parametrize("unicode", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {"model": "y = [poly(x, 5)]", "ridge": 1},
        *({"family": kind, "constant": False} for kind in ("multiple", "polynomial", "general")),
    ],
)
def test_long_prefixes_and_wide_determinants_fit_a_narrow_terminal(options, unicode):
    document = lsqsym.explain(**options, weighted=True, route="all").document
    assert max(map(len, terminal.render(document, width=60, unicode=unicode).splitlines())) <= 60
