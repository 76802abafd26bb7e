"""An exercise's answers and options, the quiz for Moodle, and a lesson's way into Word."""

import html
import re
import shutil
import subprocess
import sys
from fractions import Fraction
from functools import cache
from zipfile import ZipFile

import numpy as np
import pytest
import sympy as sp
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import lsqsym

LINE = "y = a + b*x"
UNLIKELY = 1e-5  # The seeds are fixed, but some hundreds of tables are tested.


def run(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "lsqsym", *arguments], cwd=folder, capture_output=True, text=True)


def solved(terms, y, weights):
    """The coefficients, S_r and r², in exact arithmetic that shares nothing with lsqsym."""
    design, y, weighing = sp.Matrix(terms).T, sp.Matrix(y), sp.diag(*map(sp.Rational, weights))
    coefficients = (design.T * weighing * design).solve(design.T * weighing * y)
    mean = sum(weighing * y) / weighing.trace()
    s_r, s_t = (e.dot(weighing * e) for e in (y - design * coefficients, y - mean * sp.ones(len(y), 1)))
    return [Fraction(each) for each in (*coefficients, s_r, 1 - s_r / s_t)]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(-50, 10**12), st.integers(1, 3), st.booleans(), st.booleans())
def test_the_answers_are_those_of_the_data(seed, degree, weighted, positive):
    made = lsqsym.exercise(f"y = [poly(x, {degree})]", seed, weighted=weighted, positive=positive)
    x, y = np.array(made.data["x"]), np.array(made.data["y"])
    w = np.array(made.data["w"] if weighted else [1] * len(x))
    *coefficients, s_r, r2 = solved([x**k for k in range(degree + 1)], y, w)
    sums = [sum(w * x**k) for k in range(2 * degree + 1)] + [sum(w * x**k * y) for k in range(degree + 1)]
    answers = dict(made.answers)
    assert [answers.pop(f"a{k}") for k in range(degree + 1)] == coefficients
    assert (answers.pop("s_r"), answers.pop("r2")) == (s_r, r2)
    assert sorted(answers.values()) == sorted(sums)
    assert made.tidy and s_r > 0 and all(each.denominator == 1 for each in coefficients)
    assert min(coefficients) > 0 or not positive
    assert (len(set(w)) > 1) == weighted == ("weighted least squares" in made.sheet.render())


@pytest.mark.parametrize("weighted", [False, True])
def test_a_curved_models_answers_are_those_of_its_linear_form(weighted):
    made = lsqsym.exercise("y = a*exp(b*x)", 2, weighted=weighted)
    x, y, w = (np.array(made.data.get(name, [1] * 6), float) for name in "xyw")
    b, log_a = np.polyfit(x, np.log(y), 1, w=np.sqrt(w))
    assert [made.answers[name] for name in ("a", "b", "c0")] == pytest.approx([np.exp(log_a), b, log_a])
    assert pytest.approx(w @ (x * np.log(y))) in made.answers.values()


def test_a_coefficient_keeps_a_name_that_a_result_would_have():
    made = lsqsym.exercise("y = r2 + s_r*x", 1, coefficients=["r2", "s_r"])
    expected = solved([[1] * 6, made.data["x"]], made.data["y"], [1] * 6)
    assert [made.answers[name] for name in ("r2", "s_r", "s_r_", "r2_")] == expected


@pytest.mark.parametrize("model", ["y = a*x", "y = a - b*x", "y = [1, sin(x), cos(x)]", "log(y) = a + b*x"])
def test_positive_answers(model):
    answers = lsqsym.exercise(model, count=15, positive=True).answers
    assert all(min(answers[name]) > 0 for name in (*lsqsym.Model(model).coefficients, "s_r", "r2"))


def test_notation_changes_only_the_letters():
    plain, greek = (lsqsym.exercise("y = a0 + a1*x", 1, notation=each) for each in ("engineering", "statistics"))
    assert plain.answers == greek.answers
    assert "β₁" in greek.sheet.render() and "β₁" in greek.key.render() and r"\\beta" in greek.to_gift()
    with pytest.raises(lsqsym.LsqError, match="engineering or statistics"):
        lsqsym.exercise(LINE, notation="greek")


@cache
def class_set(model, positive=False):
    answers = lsqsym.exercise(model, count=400, positive=positive).answers
    return {name: np.array(values, float) for name, values in answers.items()}


def chance_of_independence(first, second):
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    return chi2_contingency(table).pvalue


@pytest.mark.parametrize(
    ("model", "positive"), [("y = a*x", False), (LINE, False), (LINE, True), ("y = [poly(x, 3)]", False)]
)
def test_neither_a_sheets_number_nor_another_sheet_gives_an_answer_away(model, positive):
    answers = class_set(model, positive)
    number = answers["exercise"]
    clues = [number // 10 % 10, number // 100, *(number % modulus for modulus in range(2, 13))]
    for name in lsqsym.Model(model).coefficients:
        values = answers[name]
        others = [np.roll(values, apart) for apart in (1, 10, 100)]
        assert min(chance_of_independence(clue, values) for clue in (*clues, *others)) > UNLIKELY


def test_last_weeks_answers_give_nothing_away():
    assert chance_of_independence(class_set(LINE)["a"], class_set("y = a*x")["a"]) > UNLIKELY
    growth, decay = (lsqsym.exercise(model, count=8).answers["a"] for model in ("y = a*exp(b*x)", "y = a*exp(-b*x)"))
    assert np.isclose(growth, decay, rtol=0.05).sum() < 3


def test_a_class_has_no_two_sheets_with_the_same_coefficients():
    assert len({*zip(class_set(LINE)["a"][:100], class_set(LINE)["b"][:100], strict=True)}) == 100


def imported(text):
    """By GIFT's rules: blank lines part the entries, and a backslash takes the meaning from a control character."""
    words = r"((?:\\[\\~=#{}:]|[^\\~=#{}:\n])*)"
    for entry in text.strip().split("\n\n"):
        if heading := re.fullmatch(r"\$CATEGORY: (.*)", entry):
            category = [*map(html.unescape, heading[1].split("/"))]
            continue
        *texts, value, tolerance = re.fullmatch(
            rf"::{words}::\[html\]{words}\{{#(-?[\d.]+):([\d.]+)\}}", entry
        ).groups()
        name, body = (re.sub(r"\\(.)", r"\1", each) for each in texts)
        yield category, name, body, float(value), float(tolerance)


def table_in(body):
    rows = [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in body.replace("−", "-").split("<tr>")[2:]]
    return np.array(rows, float).T[1:]


def test_the_command_writes_a_quiz_that_a_right_answer_passes(tmp_path):
    options = "--count", "30", "--weighted", "--positive", "--notation", "statistics"
    assert run(tmp_path, "exercise", LINE, *options, "-o", "quiz.gift", "--key", "key.md").returncode == 0
    questions = [*imported((tmp_path / "quiz.gift").read_text("utf-8"))]
    assert len({name for _, name, *_ in questions}) == 4 * 30
    for category, _, body, value, tolerance in questions:
        x, y, w = table_in(body).astype(int).tolist()
        right = dict(zip(("a", "b", "s_r", "r2"), solved([[1] * 6, x], y, w), strict=True))[category[-1]]
        if "whole number" in body:
            assert (value, tolerance) == (right, 0)
        else:
            assert "4 significant figures" in body
            assert abs(float(f"{float(right):.4g}") - value) <= tolerance < 0.001 * right


def test_a_quiz_on_a_curve_says_which_linear_form_it_means():
    for category, _, body, value, tolerance in imported(lsqsym.exercise("y = a*x/(b + x)", count=3).to_gift()):
        x, y = table_in(body)
        slope, intercept = np.polyfit(1 / x, 1 / y, 1)
        right = {"a": 1 / intercept, "b": slope / intercept}[category[-1]]
        assert r"\frac{1}{y} =" in body
        assert abs(float(f"{right:.4g}") - value) <= tolerance < 0.001 * right


def test_users_text_stays_text_in_a_quiz():
    text = r"$a$/b\n::{=1~2#3} <b> &&058;"
    made = lsqsym.exercise(f"y = a + b*`{text}`", title=f"{text}\n\n// {text}")
    for category, name, body, _, _ in imported(made.to_gift()):
        assert category[:-1] == [f"{text} // {text}"]
        assert html.unescape(name).startswith(category[0])
        assert not re.search("<b>|&&", name + body)


def test_a_key_is_no_quiz(tmp_path):
    assert "A key is written as" in run(tmp_path, "exercise", LINE, "--key", "key.gift").stderr
    assert "html, gift" in run(tmp_path, "exercise", LINE, "--format", "xml").stderr
    assert run(tmp_path, "exercise", LINE, "--format", "gift").stdout.startswith("$CATEGORY")


@pytest.mark.skipif(not (shutil.which("pandoc") and shutil.which("rsvg-convert")), reason="pandoc or librsvg is absent")
def test_the_documented_command_gives_word_every_formula_as_an_equation(tmp_path):
    (command,) = re.findall(r"^pandoc .*", (ROOT / "docs/lessons.md").read_text("utf-8"), re.MULTILINE)
    page = lsqsym.explain("y = a + b*x + c*x^2", str(ROOT / "examples/quadratic.csv"), route="all").render("html")
    (tmp_path / "lesson.html").write_text(page, "utf-8")
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, check=True)
    written = ZipFile(tmp_path / "lesson.docx").read("word/document.xml").decode()
    assert done.stderr == "" and written.count("Fitting by least squares") == 1
    assert written.count("<m:oMath>") == page.count("<math ")
    assert written.count("<m:m>") == page.count("<mtable>")
    assert written.count("<w:drawing>") == page.count("<svg ")
    assert command in run(tmp_path, "derive", LINE, "-o", "lesson.docx").stderr
