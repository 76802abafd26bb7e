"""Deming's line: every printed formula, at a minimum that is found here in another way."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from exact_reading import checked_step, written
from reading import lines, step
from test_lesson_formulas import LEVELS, Experiment, LessonReader, N, label
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym
from lsqsym import LsqError
from lsqsym.lesson import maths as m

UNIT_BARS = {"x": 1, "y": 1}
GRAIN = 10**30


class CloseReader(LessonReader):
    """The minimum is irrational, so an equation holds to 30 digits and not exactly."""

    def __call__(self, node):
        match node:
            case m.Ratio(m.Product((m.DIFFERENTIAL, _)), _):
                return self.known["slope of S_r"]
            case m.Root(inner):
                return root(self(inner))
            case m.Power(m.Name("χ"), m.TWO):
                return self.known["misfit"]
        return super().__call__(node)

    def agree(self, a, b):
        return np.all(abs(a - b) * GRAIN < 1)


def root(value):
    with mpmath.workdps(60):
        return Fraction(str(mpmath.sqrt(mpmath.mpf(value.numerator) / value.denominator)))


def least_axis(across, up):
    """The slope of the principal axis, from the angle that turns the cloud's covariance to zero."""
    with mpmath.workdps(60):
        rise, run = (
            mpmath.mpf(each.numerator) / each.denominator for each in (2 * across @ up, across @ across - up @ up)
        )
        return Fraction(str(mpmath.tan(mpmath.atan2(rise, run) / 2)))


@pytest.mark.parametrize(("of_x", "of_y"), [("1", "1"), ("0.5", "2"), ("1", "0.3"), ("p", "q")])
@pytest.mark.parametrize(
    ("text", "groups", "rise"),
    [
        ("y = a + b*x", {"a": "1"}, 1),
        ("y = b*x", {}, 1),
        ("y = a - 2*b*x", {"a": "1"}, -2),
        ("y = a[g] + b*x", {f"a[{level}]": level for level in LEVELS}, 1),
    ],
)
def test_every_formula_holds(text, groups, rise, of_x, of_y):
    experiment = Experiment({"b": "x"}, seed=len(text))
    x = experiment.columns["x"]
    y = experiment.errors + random.Random(of_y).choice([-1, 1]) * x
    values = {"p": Fraction(3, 4), "q": Fraction(5)}
    sx, sy = (values.get(each) or Fraction(each) for each in (of_x, of_y))
    members = {name: experiment.evaluated(each) for name, each in groups.items()}

    def centred(column):
        return column - sum(each * (each @ column) / each.sum() for each in members.values())

    slope = least_axis(centred(x) / sx, centred(y) / sy) * sy / sx
    exact = {name: each @ (y - slope * x) / each.sum() for name, each in members.items()} | {"b": slope / rise}
    residuals = centred(y - slope * x)
    # The foot of the perpendicular, in units of the error bars.
    along = np.array([1 / sx, slope / sy])
    near = x + residuals / sy * along[1] / (along @ along)
    misfit = sum(((x - near) / sx) ** 2 + ((residuals + slope * (x - near)) / sy) ** 2)
    known = {written(label(name)): value for name, value in exact.items()} | values
    known |= {"x": x, "y": y, "n": N, "e": residuals, "ξ": near, "σ_x": sx, "σ_y": sy, "misfit": misfit}
    known |= {"S_r": residuals @ residuals, "slope of S_r": -2 * rise * residuals @ x}

    constants = values if of_x == "p" else {}
    options = {"sigma": {"x": of_x, "y": of_y}, "levels": {"g": [*LEVELS]} if "[g]" in text else None}
    lesson = lsqsym.explain(text, constants=dict.fromkeys(constants), **options)
    reader = CloseReader(experiment, known)
    titles = ["the distance", "Eliminate" if groups else "Multiply out", "derivative to zero", "the root"]
    assert all(checked_step(step(lesson, title), reader) for title in titles)

    data = {"x": x.astype(float), "y": y.astype(float), "g": experiment.levels}
    options["constants"] = {name: str(value) for name, value in constants.items()}
    worked = lsqsym.explain(text, data, **options)
    design = np.column_stack([*members.values(), rise * near]).astype(float)
    variance = float(reader(m.times(*lines(lesson, "Find the standard")[0].factors[:-1])))
    errors = np.sqrt(variance * np.linalg.inv(design.T @ design).diagonal())
    reader.known |= {f"se({written(label(name))})": each for name, each in zip(exact, errors, strict=True)}
    titles = ["out the coefficients", "Measure the fit", "Work out the standard"] + ["Tabulate"] * bool(groups)
    assert all(checked_step(step(worked, title), reader) for title in titles)
    result = lsqsym.fit(text, data, **options)
    assert result.coefficients == pytest.approx({name: float(value) for name, value in exact.items()}, rel=1e-7)


def test_the_slope_is_the_textbook_one():
    (line,) = lines(lsqsym.explain("y = a + b*x", sigma=UNIT_BARS), "the root")
    assert written(line) == "b = (S_yy − S_xx + √((S_yy − S_xx)² + 4S_xy²))/(2S_xy)"


def test_uncorrelated_rows_have_a_level_line_or_none():
    lesson = lsqsym.explain("y = a + b*x", {"x": [1, 2, 3], "y": [1, 2, 1]}, sigma=UNIT_BARS)
    assert written(lines(lesson, "out the coefficients")[0]) == "b = 0"
    with pytest.raises(LsqError, match="vertical"):
        lsqsym.explain("y = a + b*x", {"x": [1, 2, 1], "y": [1, 4, 7]}, sigma=UNIT_BARS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("y = a + b*x^2", {"sigma": UNIT_BARS}),
        ("y = a + b*x + c*t", {"sigma": UNIT_BARS}),
        ("y = a + b*x", {"sigma": {"x": "sx", "y": 1}}),
        ("y = a + b*x", {"sigma": UNIT_BARS, "subject_to": "a = 1"}),
        ("y = a + b*x", {"sigma": UNIT_BARS, "route": "matrix"}),
    ],
)
def test_any_other_fit_is_an_iteration(text, options):
    page = lsqsym.explain(text, **options).render()
    assert "Allow for errors in the inputs" in page and "Deming" not in page


@needs_latex
def test_the_page_is_typeset(tmp_path):
    check_latex(lsqsym.explain("y = a + b*x", {"x": [1, 2, 4], "y": [2, 3, 7]}, sigma={"x": 0.5, "y": 2}), tmp_path)
