"""Constraints that hold symbols, and those that take the place of a reference level, against exact answers."""

import re
from fractions import Fraction

import numpy as np
import pytest
from exact_reading import checked_step
from reading import step
from test_lesson_formulas import LINE, QUADRATIC, WEIGHTS, Experiment, LessonReader, by_level, check_lesson
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym
from lsqsym import LsqError

P, Q, U, V = Fraction(3, 2), Fraction(-7), Fraction(5), Fraction(2, 3)
VALUES = {"p": P, "q": Q, "u": U, "v": V}
SYMBOLS = dict.fromkeys(VALUES)
EFFECTS = {"mu": "1"} | by_level("tau")
SUM_TO_ZERO = "tau[A] + tau[B] + tau[C] = 0"


class WithConstants(Experiment):
    def known(self, errors, *, has_hats):
        return super().known(errors, has_hats=has_hats) | VALUES


def through(x, y, degree):
    return " + ".join(f"a{k}*{x}^{k}" for k in range(degree + 1)) + f" = {y}"


def declared(texts):
    return {name: None for name in VALUES if any(re.search(rf"\b{name}\b", text) for text in texts)}


WITH_SYMBOLS = [
    ("y = a + b*x", LINE, ["a + b*p = q"], [[1, P, Q]]),
    ("y = a + b*x", LINE, ["b = q"], [[0, 1, Q]]),
    ("y = a + b*x", LINE, ["p*a + q*b = 1"], [[P, Q, 1]]),
    ("y = [poly(x, 2)]", QUADRATIC, [through("p", "q", 2)], [[1, P, P**2, Q]]),
    ("y = [poly(x, 2)]", QUADRATIC, [through("p", "q", 2), through("u", "v", 2)], [[1, P, P**2, Q], [1, U, U**2, V]]),
    ("y = [poly(x, 2)]", QUADRATIC, [through("p", "q", 2), "a1 + 2*a2*p = 0"], [[1, P, P**2, Q], [0, 1, 2 * P, 0]]),
    ("y = mu + tau[g]", EFFECTS, ["p*tau[A] + u*tau[B] + tau[C] = q"], [[0, P, U, 1, Q]]),
]
FOR_A_REFERENCE = [
    ("y = mu + tau[g]", EFFECTS, [SUM_TO_ZERO], [[0, 1, 1, 1, 0]]),
    ("y = mu + tau[g]", EFFECTS, ["tau[A] = 2"], [[0, 1, 0, 0, 2]]),
    ("y = mu + tau[g]", EFFECTS, ["2*tau[A] + 3*tau[C] = mu"], [[-1, 2, 0, 3, 0]]),
    ("y = mu + tau[g]", EFFECTS, [SUM_TO_ZERO, "tau[A] = tau[B]"], [[0, 1, 1, 1, 0], [0, 1, -1, 0, 0]]),
    ("y = mu + tau[g] + b*x", EFFECTS | {"b": "x"}, [SUM_TO_ZERO], [[0, 1, 1, 1, 0, 0]]),
    ("y = mu + tau[g] + b*x", EFFECTS | {"b": "x"}, ["tau[A] = b"], [[0, 1, 0, 0, -1, 0]]),
    ("y = a + b*x + d[g]*x", LINE | by_level("d", "x"), ["d[A] + d[B] + d[C] = 0"], [[0, 0, 1, 1, 1, 0]]),
]


@pytest.mark.parametrize(("options", "weight"), WEIGHTS[:2], ids=str)
@pytest.mark.parametrize(("text", "terms", "subject_to", "rows"), WITH_SYMBOLS + FOR_A_REFERENCE)
def test_every_formula_holds(text, terms, subject_to, rows, options, weight):
    experiment = WithConstants(terms, weight=weight, constraints=rows)
    check_lesson(text, experiment, subject_to=subject_to, constants=declared(subject_to), **options)


@pytest.mark.parametrize(("text", "terms", "subject_to", "rows"), WITH_SYMBOLS + FOR_A_REFERENCE)
def test_a_fit_has_the_exact_coefficients_and_errors(text, terms, subject_to, rows, tmp_path):
    experiment = Experiment(terms, constraints=rows)
    y = experiment.design @ experiment.true + experiment.errors
    data = {"x": experiment.columns["x"].astype(float), "g": experiment.levels, "y": y.astype(float)}
    constants = {name: str(VALUES[name]) for name in declared(subject_to)}
    result = lsqsym.fit(text, data, subject_to=subject_to, constants=constants)

    estimates = experiment.estimates(y)
    residuals = y - experiment.design @ estimates
    variances = residuals @ residuals / (len(y) - experiment.free) * experiment.inverse.diagonal()
    assert result.coefficients == pytest.approx(dict(zip(terms, estimates.astype(float), strict=True)), abs=1e-9)
    assert [*result.standard_errors.values()] == pytest.approx(np.sqrt(variances.astype(float)), abs=1e-6)
    result.save(tmp_path / "fit.json")
    assert lsqsym.read_fit(tmp_path / "fit.json").predict(data) == pytest.approx((y - residuals).astype(float))


def test_generated_code_has_a_coefficient_for_every_level():
    module = lsqsym.load("y = mu + tau[g]", levels={"g": [*"ABC"]}, subject_to=SUM_TO_ZERO)
    assert module.fit([*"AABC"], [1, 3, 5, 11]).coefficients == pytest.approx([6, -4, -1, 5])


def test_the_forms_are_the_textbook_ones():
    line = lsqsym.explain("y = a + b*x", constants={"x0": None, "y0": None}, subject_to="a + b*x0 = y0")
    assert "b = (Σ (xᵢ − x₀)(yᵢ − y₀))/Σ (xᵢ − x₀)²" in line.render()
    effects = lsqsym.explain("y = mu + tau[g]", levels={"g": ["A", "B"]}, subject_to="tau[A] + tau[B] = 0").render()
    assert "ȳ_A + ȳ_B" in effects and "τ_B = ȳ_B − μ" in effects and "τ_B = −τ_A" not in effects
    two = [through("p", "q", 2), through("u", "v", 2)]
    parabola = lsqsym.explain("y = [poly(x, 2)]", constants=SYMBOLS, subject_to=two).render()
    assert "a₂(x − p)(x − u)" in parabola and "This needs u − p ≠ 0." in parabola


def test_two_lines_that_meet_at_a_symbol():
    first, second = Experiment(LINE), Experiment(LINE, seed=1)
    x, y, s = first.columns["x"], first.errors, second.errors
    lesson = lsqsym.explain("y = a + b*x; s = c + d*x", constants={"p": None}, subject_to="a + b*p = c + d*p")
    data = {name: column.astype(float) for name, column in {"x": x, "y": y, "s": s}.items()}
    apart = [first.estimates(each) for each in (y, s)]
    at_p = np.array([1, P])
    gap = (apart[0] - apart[1]) @ at_p
    move = first.inverse @ at_p * gap / (2 * at_p @ first.inverse @ at_p)
    exact = dict(zip("abcd", [*(apart[0] - move), *(apart[1] + move)], strict=True))
    known = {"x": x, "y": y, "s": s, "p": P, "n": len(x), **exact}
    known |= {"ε_y": y - exact["a"] - exact["b"] * x, "ε_s": s - exact["c"] - exact["d"] * x}
    assert checked_step(step(lesson, "closed form"), LessonReader(first, known))
    result = lsqsym.fit("y = a + b*x; s = c + d*x", data, constants={"p": 1.5}, subject_to="a + b*p = c + d*p")
    assert result.coefficients == pytest.approx({name: float(value) for name, value in exact.items()})


def test_many_constraints_in_symbols_are_left_to_elimination():
    constants = {f"{stem}{k}": None for stem in "pq" for k in range(6)}
    subject_to = [through(f"p{k}", f"q{k}", 6) for k in range(6)]
    assert "Written out" in lsqsym.explain("y = [poly(x, 6)]", constants=constants, subject_to=subject_to).render()


@pytest.mark.parametrize(
    ("text", "subject_to", "message"),
    [
        ("y = a + b*x", ["a + b*p = q", "2*a + 2*b*p = q"], "contradicts"),
        ("y = a + b*x", ["a + b*sin(p) = q", "2*a + 2*b*sin(p) = 1"], "contradicts"),
        ("y = a + b*x", ["a = p", "b = q"], "fix every coefficient"),
        ("y = a + b*x", ["a >= p"], "Give --const p=VALUE"),
        ("y = mu + tau[g]", ["tau[A] = tau[B]"], r'such as "tau\[A\] \+ tau\[B\] \+ tau\[C\] = 0"'),
        ("y = mu + tau[g]", ["tau[A] >= 0"], "takes the place of the reference"),
    ],
)
def test_refusals_name_the_cause(text, subject_to, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.explain(text, constants=declared(subject_to), subject_to=subject_to)


def test_only_a_derivation_keeps_a_symbol():
    options = {"constants": {"p": None}, "subject_to": "a + b*p = 1"}
    with pytest.raises(LsqError, match="--const p=VALUE"):
        lsqsym.fit("y = a + b*x", {"x": [1, 2, 3], "y": [2, 3, 5]}, **options)
    with pytest.raises(LsqError, match="--const p=VALUE"):
        lsqsym.generate("y = a + b*x", **options)
    with pytest.raises(LsqError, match="--const p=VALUE"):
        lsqsym.explain("y = a + b*x", grid="x=1:5", **options)


@needs_latex
@pytest.mark.parametrize(("text", "terms", "subject_to", "rows"), [WITH_SYMBOLS[4], FOR_A_REFERENCE[0]])
def test_the_page_is_typeset(text, terms, subject_to, rows, tmp_path):
    check_latex(lsqsym.explain(text, constants=declared(subject_to), subject_to=subject_to), tmp_path)
