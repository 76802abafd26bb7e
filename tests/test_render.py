import io
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from fontTools.ttLib import TTFont

import lsqsym
from lsqsym.errors import LsqError
from lsqsym.lesson import maths
from lsqsym.lesson.document import Document, Plot, Section, Series, Table, annotated, equations, prose
from lsqsym.lesson.maths import word
from lsqsym.render import render, terminal
from lsqsym.render.svg import svg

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
    check_source(lesson.render("latex"), tmp_path)


def check_source(source, tmp_path):
    (tmp_path / "a.tex").write_text(source, "utf-8")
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


def integral(summand):
    return maths.Total(summand, (maths.ZERO, maths.ONE), maths.Name("x"))


def crowded():
    """More than a column or a slide holds, of every kind."""
    number, third = maths.negated(maths.Number("1234.5678")), maths.Ratio(maths.Number("11"), maths.Number("3"))
    long = maths.added([(False, maths.times(maths.TWO, maths.raised(maths.Name("x"))))] * 24)
    blocks = (
        equations(maths.equal(maths.Name("Z"), maths.grid([[number] * 6, [third] * 6, [third] * 6]))),
        equations(maths.grid([[maths.TWO] * 12] * 2), maths.equal(integral(long), integral(third), maths.Root(third))),
        annotated((long, "a note that runs on and on, far past the edge of any column that it could be set in")),
        prose("A sentence that leads to a table. " * 6),
        Table(tuple("abcdefgh"), ((third,) + (number,) * 7,) * 18, ("Sum",) + (number,) * 7),
        Table(("A heading as wide as a column", "and another one beside it"), ((number, number),)),
    )
    return Document("Crowded", tuple(Section((title,), blocks, new_page=True) for title in ("One", "Two")))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
@pytest.mark.parametrize(
    ("kind", "around"),
    [
        ("[twocolumn]{article}", "%s"),
        ("[twocolumn,11pt]{article}", "%s"),
        ("{beamer}", "\\begin{frame}[allowframebreaks]{Title}\n%s\\end{frame}\n"),
    ],
)
def test_fragments_fit_a_column_and_a_slide(kind, around, tmp_path):
    models = "y = [poly(x, 4)]", "y = a + b_max*sin(x)"
    documents = [crowded(), *(lsqsym.explain(model, {"x": X, "y": Y}, route="all").document for model in models)]
    fragments = [render(document, "latex", fragment=True) for document in documents]
    packages = fragments[0].splitlines()[0].removeprefix("% Needs ")
    body = "".join(around % fragment for fragment in fragments)
    labels = re.findall(r"\\label\{(.*?)\}", body)
    assert len(set(labels)) == len(labels) > 0 and "Crowded" not in body
    check_source(
        rf"\documentclass{kind}{packages}\usepackage{{lmodern}}\begin{{document}}{body}\end{{document}}", tmp_path
    )


def test_fragments_in_other_formats():
    text = render(crowded(), "markdown", fragment=True)
    assert re.findall(r"\\tag\{(\d)\}", text) == [*"123456"] and text.startswith("<!--") and "Crowded" not in text
    assert render(crowded(), "html", fragment=True).startswith("<style>")
    with pytest.raises(LsqError, match="no fragment"):
        render(crowded(), "text", fragment=True)


@pytest.mark.parametrize("format", ["latex", "html"])
def test_labels_and_fonts_are_the_same_on_every_run(format):
    call = f"render(lsqsym.explain('y = a*x').document, {format!r}, fragment=True)"
    code = f"import lsqsym; from lsqsym.render import render; print({call})"
    again = subprocess.run([sys.executable, "-Xutf8", "-c", code], capture_output=True, encoding="utf-8", check=True)
    assert again.stdout == render(lsqsym.explain("y = a*x").document, format, fragment=True) + "\n"


@pytest.mark.parametrize(
    ("format", "sign", "end", "page"),
    [
        ("text", "∫₀¹ ", ") dx", "═" * 80),
        ("markdown", r"\int_{0}^{1}", r")\,\mathrm{d} x", "\n---\n"),
        ("latex", r"\int_{0}^{1}", r")\,\mathrm{d} x", r"\newpage"),
        ("html", "∫</mo><mn>0</mn><mn>1</mn></msubsup>", ">d</mi><mi>x</mi>", 'class="new-page"'),
    ],
)
def test_broken_integrals_and_new_pages(format, sign, end, page):
    text = render(crowded(), format)
    assert text.count(sign) == 4 and end in text and text.count(page) == 1


def test_wide_matrices_keep_inside_the_margins_and_fractions_apart(tmp_path):
    source = render(crowded(), "latex")
    assert r"\frac{11}{3} \\[1ex] \frac{11}{3}" in source
    if shutil.which("pdflatex"):
        check_source(source, tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "tex"),
    [
        ("sigma_y", "σ_yᵢ", r"\sigma _{y,i}"),
        ("k_HP", "k_HPᵢ", r"k_{\text{HP},i}"),
        ("C_p", "C_pᵢ", "C_{p,i}"),
        ("theta_0", "θ₀ᵢ", r"\theta _{0i}"),
        ("flow_rate", "flow_rateᵢ", r"\text{flow\_rate}_{i}"),
        ("S_r", "S_rᵢ", r"\text{S\_r}_{i}"),
    ],
)
def test_names_have_greek_letters_and_subscripts(name, text, tex):
    lesson = lsqsym.explain(f"y = a + b*{name}")
    assert text in lesson.render() and "_bar" not in lesson.render() and tex in lesson.render("latex")


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_subscripted_names_can_be_pasted_back(format):
    model = lsqsym.Model("y = k_HP + V_max*x + a0*C_p + σ_y*C_p^2*x")
    printed = re.search(r"Variables: .*?\n\n(.*?)\n\nThe residual", lsqsym.explain(model).render(format), re.DOTALL)[1]
    again = lsqsym.Model(re.sub(r"```(math)?|\\(begin|end)\{aligned\}|&|\\\\", " ", printed))
    assert again.right.subs("a_0", "a0") == model.right


def test_a_page_carries_a_mathematics_font():
    page = lsqsym.explain("y = a + h*sigma_y", route="all").render("html")
    font = TTFont(io.BytesIO(b64decode(re.search(r"font/woff;base64,(.*?)\)", page)[1])))
    shown = "".join(re.findall(r"<m[ion][^>]*>([^<]*)<", page)) + "𝑎ℎ𝜎𝑦"
    assert font["MATH"].table.MathGlyphInfo and {*map(ord, shown)} <= {*font.getBestCmap()}


@pytest.mark.parametrize(
    "values", [(0, 0, 0), (1.7e9, 1.7e9 + 1, 1.7e9 + 2), (-1.7e308, 0, 1.7e308), (0, 1e-320, 2e-320), (1, 1 + 2e-16, 1)]
)
def test_a_plot_is_well_formed_at_any_scale(values):
    line = Series("line", (*values, values[0]), (*values, float("nan")))
    drawn = ElementTree.fromstring(svg(Plot((Series("points", values, values), line), (), (word("<x>"), word("$y$")))))
    places = [
        float(each) for path in drawn.findall("{*}path") for each in re.findall(r"-?[\d.]+|nan|inf", path.get("d"))
    ]
    assert all(-5 <= place <= 560 for place in places)
    labels = ["".join(text.itertext()) for text in drawn.findall("{*}text")]
    assert labels[-2:] == ["<x>", "$y$"] and all(labels.count(each) <= 2 for each in labels)
