import json
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from rich.cells import cell_len

import lsqsym
from lsqsym.algebra import general, solve_exactly

CASES = json.loads((Path(__file__).parent / "cases/textbook.json").read_text())
DATA = {"x": [1, 2, 3, 4, 5, 7, 8, 9], "y": [2, 3, 5, 4, 8, 9, 7, 12], "w": [1, 2, 1, 0, 1, 3, 1, 1]}
MODELS = [
    "y = a - b*x",
    "y = a*x",
    "y = [1, sin(x), cos(x)]",
    "y = [poly(x, 6)]",
    "1/y = a + b/x + 9.81*x^2",
    "y = [1, abs(x - 3), max(x - 6, 0), step(x - 5), where(x < 2, x, 0)]",
]


@pytest.mark.parametrize("case", [case for case in CASES if case["printed"]], ids=lambda case: case["name"])
def test_rounding_reproduces_the_book(case):
    text, printed = lsqsym.explain(case["model"], case["data"], round=2).render(), case["printed"]
    cells = [printed[key] for key in (*case["exact"], "y_mean", "S_t", "S_r")]
    cells += [cell for key in ("y_model", "dev2", "res2") for cell in printed.get(key, []) if cell]
    if "r2" in printed:  # The book's 0.99 for the quadratic is 0.9985 cut short.
        cells.append("1.00" if case["name"] == "quadratic" else printed["r2"])
    assert {f"{float(cell):.2f}" for cell in cells} <= set(
        text.replace("−", "-").replace(",", " ").replace(". ", " ").replace(".\n", " ").split()
    )


@pytest.mark.parametrize("case", [case for case in CASES if case["printed"]], ids=lambda case: case["name"])
def test_rounding_prints_the_system_of_the_book(case):
    text, printed = lsqsym.explain(case["model"], case["data"], round=2).render(), case["printed"]
    last = re.findall(r"(?m)^ +[⎡⎢⎣].*", text.partition("Solve the system")[2].partition("Eliminate")[0])[
        -len(printed["b"]) :
    ]
    assert [re.findall(r"[0-9.]+", row) for row in last] == [
        [*a, b] for a, b in zip(printed["A"], printed["b"], strict=True)
    ]


def test_the_plain_lesson_runs_from_the_roles_to_the_closed_form():
    text = lsqsym.explain("y = a + b*x").render()
    parts = ["Coefficients: a, b. Variables: x, y.", "S_r = Σ", "∂S_r/∂a", "∂S_r/∂b", "⎡  n ", "n(Σxᵢ²) − (Σxᵢ)²"]
    assert sorted(parts, key=text.index) == parts and text.index(parts[0]) < text.index("=")


def test_a_lesson_says_how_the_rows_were_read(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("t,y,w\n2024-01-01,1,1\n2024-01-02,,1\n2024-01-03,4,0\n2024-01-04,NA,1\n2024-01-05,9,2\n")
    text = lsqsym.explain("y = a + b*t", path, weights="w").render()
    assert "2 rows have a missing value" in text and "1 row has a weight of zero" in text
    assert "t is in days since 2024-01-01" in text and "its 2 rows" in text and "S_ty/Sₜₜ = 2\n" in text


def test_short_names_differ_from_the_names_of_the_model():
    text = lsqsym.explain("y = a*s1 + b*t1 + c*z1 + d*s1*t1*z1").render()
    assert not re.search(r"(?<![\w=] )\b[stz]₁ =", text) and "φ₁ = Σs₁ᵢ²" in text


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "model",
    [
        "1/y = a + b*log(x)",
        "log(y) = a + b/x",
        "sqrt(y) = a + b*x",
        "y^2 = a + b*x",
        "log10(y) = a + b*x",
        "log(y/(1 - y)) = a + b*x",
    ],
)
def test_a_transformed_exercise_is_physical(model, seed):
    made = lsqsym.exercise(model, seed)
    result = lsqsym.fit(model, made.data)
    assert min(made.data["y"]) > 0 and result.s_r > 0
    coefficients = np.array([*result.coefficients.values()])
    assert coefficients == pytest.approx(coefficients.round()) if made.tidy else result.r2 > 0.9


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"ridge": 1, "route": "projection"}, "no longer orthogonal"),
        ({"subject_to": "a = 1", "route": "projection"}, "no longer orthogonal"),
        ({"ridge": -1}, "zero or more"),
        ({"ridge": "big"}, "takes a number"),
        ({"subject_to": "a*b = 1"}, "not linear"),
        ({"model": None, "family": "multiple", "ridge": 0}, "not a --family"),
        ({"grid": "x=1:5", "ridge": 1}, "change with λ"),
        ({"grid": "x=1:5", "data": DATA}, "one or the other"),
        ({"grid": "x=1:5", "weighted": True}, "every point alike"),
    ],
)
def test_options_that_cannot_go_together_are_refused(options, reason):
    with pytest.raises(lsqsym.LsqError, match=reason):
        lsqsym.explain(**{"model": "y = a + b*x"} | options)


@pytest.mark.parametrize("m", range(2, 6))
@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("kind", general.FAMILIES)
def test_general_m_agrees_with_the_concrete_derivation(kind, constant, m):
    family = general.Family(kind, constant=constant)
    indices = range(family.first, m + 1)
    plain = {family.term(j): sp.Symbol(f"v{j}") for j in range(1, m + 1) if kind != "polynomial"}
    d = lsqsym.derive(lsqsym.Model.from_basis([family.term(j).xreplace(plain) for j in indices]))
    for row, k in enumerate(indices):
        assert family.known(k).xreplace(plain) == d.summands[d.rhs[row]]
        assert [family.entry(k, j).xreplace(plain) for j in indices] == [d.summands[each] for each in d.matrix[row, :]]


@pytest.mark.parametrize("model", MODELS)
def test_text_fits_the_width(model):
    lesson = lsqsym.explain(model, DATA, route="all", weights="w", at={"x": 3.5})
    assert max(map(cell_len, lesson.render().splitlines())) <= 80
    assert lesson.render("markdown").count("```") % 2 == 0


def test_singular_data_names_the_relation():
    assert "x₁ + x₂ = 5" in lsqsym.explain(CASES[-1]["model"], CASES[-1]["data"]).render()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["y = [poly(x, 2)]", "z = a*x1 + b*x2", "y = a + b/x", "y = [1, sin(pi*t/2)]"])
def test_exercises_have_whole_answers(model, seed):
    made = lsqsym.exercise(model, seed)
    fit = solve_exactly(lsqsym.derive(model), made.data)
    assert made.tidy and fit.s_r > 0 and all(Fraction(a) in range(-5, 6) for a in fit.solution)


def test_names_stay_text_and_latex_compiles(tmp_path):
    name = r"<b>50%_\x$"
    lesson = lsqsym.explain(f"y = a + b*`{name}`", {name: DATA["x"], "y": DATA["y"]}, route="all")
    assert name in lesson.render() and "<b>" not in lesson.render("html")
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is absent")
    (tmp_path / "lesson.tex").write_text(lesson.render("latex"), "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "lesson.tex"], cwd=tmp_path, check=True)


def test_rounded_terms_that_depend_on_each_other_are_singular():
    data = {"u": [1, 2, 3, 5, 7], "v": [1, 4, 9, 25, 49], "y": [1, 3, 2, 5, 4]}
    assert "ln(u) − ln(v)/2 = 0" in lsqsym.explain("y = [1, log(u), log(v)]", data).render().replace(
        "0.5 ln(v)", "ln(v)/2"
    )


def test_no_derivative_is_claimed_at_a_corner():
    text = lsqsym.explain("y = a + b*abs(x - 3)", DATA, at={"x": 3}).render()
    assert "dy/dx" not in text.partition("At x = 3")[2] and "corner or a jump" in text


def test_an_untidy_exercise_says_so():
    made = lsqsym.exercise("y = [1, sin(x), cos(x)]", 1)
    assert not made.tidy and "no tidy answers" in made.sheet.render()


def test_the_notebook_runs_and_typesets():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(Path(__file__).parent.parent / "examples/lesson.ipynb", as_version=4)
    nbclient.NotebookClient(notebook).execute()
    shown = [cell.outputs[-1].data["text/html"] for cell in notebook.cells if cell.cell_type == "code"]
    assert len(shown) == 4 and all("<math" in each for each in shown)
