"""Every formula of the short form and of --properties, read back in fractions on random data and random bases."""

import random
import re
from copy import copy
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from exact_reading import Reader, checked_step, fractions, written
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from reading import lines, step
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym
from lsqsym import LsqError
from lsqsym.lesson import maths as m
from lsqsym.lesson.notation import name_of

N = 12
LEVELS = "ABC"
SIGMA = Fraction(3, 2)
RIDGE = Fraction(7, 10)
ANY_LEVEL, OWN_LEVEL = m.Name("k"), m.Name("g", (m.Name("i"),))


def label(name):
    """A coefficient or a column, as a lesson writes it."""
    stem, _, level = name.removesuffix("]").partition("[")
    return replace(name_of(stem), sub=(m.word(level),)) if level else name_of(stem)


class Experiment:
    """Random data from true coefficients, fitted here by the bordered normal equations.

    Each term, the weight and the offset are Python formulas of the columns. A constraint is its row and its value.
    """

    def __init__(self, terms, *, seed=0, weight="1", offset="0", constraints=(), ridge=False):
        draw = random.Random(seed)
        self.columns = {
            name: np.array([Fraction(draw.randint(1, 60), 4) for _ in range(N)])
            for name in ["x", "t", "x1", "x2", "x3", "w", "dose"]
        }
        self.levels = np.array([*LEVELS * 2, *draw.choices(LEVELS, k=N - 2 * len(LEVELS))])
        self.names = [*terms]
        self.weights = self.evaluated(weight)
        self.columns |= {"w": self.weights, "x_mean": (self.weights @ self.columns["x"]) / self.weights.sum()}
        self.design = np.column_stack([*map(self.evaluated, terms.values())])
        self.offset = self.evaluated(offset)
        size = len(terms)
        self.normal = self.design.T * self.weights @ self.design
        self.penalty = np.diag([RIDGE * (ridge and term != "1") for term in terms.values()])
        rows = fractions(constraints).reshape(-1, size + 1)
        self.held = rows[:, -1]
        corner = np.zeros((len(rows), len(rows)), int)
        bordered = np.block([[self.normal + self.penalty, rows[:, :-1].T], [rows[:, :-1], corner]])
        self.inverse = fractions(sp.Matrix(bordered).to_DM().to_field().inv().to_Matrix().tolist())[:size]
        self.free = size - len(rows)
        self.errors, others = fractions([[draw.randint(-9, 9) for _ in range(N)] for _ in range(2)])
        self.true = self.estimates(others)  # So they obey the constraints.

    def evaluated(self, formula):
        indicators = {level: np.where(self.levels == level, Fraction(1), Fraction(0)) for level in LEVELS}
        return np.full(N, Fraction(1)) * eval(formula, {**self.columns, **indicators, "F": Fraction})

    def estimates(self, response):
        return self.inverse @ np.concatenate([self.design.T @ (self.weights * response), self.held])

    def curvature(self, place):
        """Of S_r along the one coefficient that the constraints leave free."""
        direction = self.inverse[:, place] / self.inverse[place, place]
        return 2 * direction @ self.normal @ direction

    def known(self, errors, *, has_hats):
        """What each name means when the errors are these. Without hats, a coefficient is its estimate."""
        response = self.design @ self.true + errors
        estimates = self.estimates(response)
        residuals = response - self.design @ estimates
        s_r = self.weights @ residuals**2
        known = {written(label(name)): values for name, values in self.columns.items()}
        known |= dict.fromkeys(["y", "s", "height"], response + self.offset)
        known |= {"n": N, "λ": RIDGE, "σ": SIGMA, "S_r": s_r, "x̄": self.columns["x_mean"]}
        known |= {"e": residuals, "ε": errors, "εⱼ": np.roll(errors, 1)}
        for k, name in enumerate(map(label, self.names)):
            known[written(name)] = self.true[k] if has_hats else estimates[k]
            known[written(replace(name, accent="hat"))] = estimates[k]
            known[f"se({written(name)})"] = float(s_r / (N - self.free) * self.inverse[k, k]) ** 0.5
        return known


class LessonReader(Reader):
    """It also reads indicators, formulas for any level, and expectations."""

    def __init__(self, experiment, known):
        super().__init__(known, N)
        self.experiment = experiment
        self.level = None

    def key(self, name):
        if isinstance(name, m.Name) and self.level:
            name = replace(name, sub=tuple(m.word(self.level) if each == ANY_LEVEL else each for each in name.sub))
        return super().key(name)

    def check(self, line):
        if self.level or not re.search(r"ₖ|= k\]", written(line)):
            super().check(line)
            return
        for level in LEVELS:
            self.level = level
            super().check(line)
        self.level = None

    def __call__(self, node):
        match node:
            case m.Name(sub=(*rest, last)) if last == OWN_LEVEL:
                return np.array([self(replace(node, sub=(*rest, m.word(each)))) for each in self.experiment.levels])
            case m.Fenced(m.Chain([(_, m.Name("g")), ("=", level)]), "[]"):
                return self.experiment.evaluated(self.level if level == ANY_LEVEL else level.text)
            case m.Product((m.Name("E"), m.Fenced(inner, "[]"))):
                return self.expectation(inner)
            case m.Call(m.Name("Var"), inner):
                return self.expectation(m.raised(inner)) - self.expectation(inner) ** 2
            case m.Call(m.Name("Cov"), m.Chain([(_, first), (_, second)])):
                return self.expectation(m.times(first, second)) - self.expectation(first) * self.expectation(second)
            case m.Ratio(m.Product((m.Power(m.PARTIAL, m.TWO), _)), m.Product((_, m.Power(name, _)))):
                return self.experiment.curvature([*map(label, self.experiment.names)].index(name))
            case m.Call(m.Name("det"), m.Name(text, (m.Number(size),))):
                return Fraction(sp.Matrix(self.known[text][: int(size), : int(size)]).det())
        return super().__call__(node)

    def expectation(self, node):
        """Exact for anything quadratic in errors that are uncorrelated, with mean 0 and variance σ²/w."""
        middle, *moved = (world(node) for world in self.worlds)
        bends = (up + down - 2 * middle for up, down in zip(moved[::2], moved[1::2], strict=True))
        return middle + sum(SIGMA**2 / (2 * w) * bend for w, bend in zip(self.experiment.weights, bends, strict=True))

    def with_hats(self):
        """For the properties: it keeps the letters that have been defined."""
        experiment = self.experiment
        steps = [
            0 * experiment.errors,
            *(sign * unit for unit in fractions(np.eye(N, dtype=int).tolist()) for sign in (1, -1)),
        ]
        other = copy(self)
        other.known = self.known | Reader(experiment.known(experiment.errors, has_hats=True)).known
        other.worlds = [Reader(experiment.known(errors, has_hats=True), N) for errors in steps]
        return other


def check_lesson(text, experiment, **options):
    if "[g]" in text:
        options["levels"] = {"g": [*LEVELS]}
    reader = LessonReader(experiment, experiment.known(experiment.errors, has_hats=False))
    plain = lsqsym.explain(text, **options)
    assert checked_step(step(plain, "closed form"), reader)
    given = {written(line.parts[0][1]) for line in lines(plain, "closed form")}
    assert {written(label(name)) for name in experiment.names} <= given
    if options.get("ridge"):
        return
    checked_step(step(plain, "standard errors"), reader, lambda line: "ⱼⱼ" in line)

    lesson = lsqsym.explain(text, properties=True, **options)
    reader = reader.with_hats()
    steps = {each.title[0]: each.blocks for each in lesson.document.blocks[-1].blocks}
    assert all(checked_step(blocks, reader, lambda line: "ᵀ" in line) for blocks in steps.values())
    variances = [line for line in lines(lesson, "Find the variance") if written(line).startswith("Var")]
    assert len(variances) == len(experiment.names)
    has_hessian = any("Hessian" in title for title in steps)
    assert has_hessian == (experiment.free <= 3 and len(experiment.names) > 1)
    if has_hessian and not experiment.held.size:
        hessian = sp.Matrix(reader.known["H"])
        assert hessian.charpoly() == sp.Matrix(2 * experiment.normal).charpoly()  # The unknowns may be in any order.


def by_level(stem, term="1", levels=LEVELS):
    return {f"{stem}[{level}]": f"{level}*{term}" for level in levels}


LINE = {"a": "1", "b": "x"}
QUADRATIC = {"a0": "1", "a1": "x", "a2": "x**2"}
MODELS = [
    ("y = beta*x", {"beta": "x"}, {}),
    ("y = a", {"a": "1"}, {}),
    ("y = a + b*x", LINE, {}),
    ("height = a + b*dose", {"a": "1", "b": "dose"}, {}),
    ("s = 1/2 g t^2", {"g": "t**2/2"}, {}),
    ("y = a*x + b*t", {"a": "x", "b": "t"}, {}),
    ("y = 2*a - b*x/3", {"a": "2", "b": "-x/3"}, {}),
    ("y = a*(x - 1) - b*(x + 2)^2", {"a": "x - 1", "b": "-(x + 2)**2"}, {}),
    ("y = a + b/x + 9.81*x^2", {"a": "1", "b": "1/x"}, {"offset": "F('9.81')*x**2"}),
    ("y = a + b*(x - xbar)", {"a": "1", "b": "x - x_mean"}, {}),
    ("y = a + b1*x1 + b2*x2", {"a": "1", "b1": "x1", "b2": "x2"}, {}),
    ("y = a + b1*x1 + b2*x2 + b3*x3", {"a": "1", "b1": "x1", "b2": "x2", "b3": "x3"}, {}),
    ("y = [poly(x, 3)]", QUADRATIC | {"a3": "x**3"}, {}),
    ("y = a[g]", by_level("a"), {}),
    ("y = a + c[g]", {"a": "1"} | by_level("c", levels="BC"), {}),
    ("y = a[g] + b*x", by_level("a") | {"b": "x"}, {}),
    ("y = a + b[g]*x", {"a": "1"} | by_level("b", "x"), {}),
    ("y = a[g] + b[g]*x", by_level("a") | by_level("b", "x"), {}),
    ("y = a[g] + b*x + c*t", by_level("a") | {"b": "x", "c": "t"}, {}),
]
WEIGHTS = [({}, "1"), ({"weighted": True}, "w"), ({"weights": "1/x"}, "1/x"), ({"weights": "3*t^2"}, "3*t**2")]


@pytest.mark.parametrize(("options", "weight"), WEIGHTS, ids=str)
@pytest.mark.parametrize(("text", "terms", "truth"), MODELS, ids=[each[0] for each in MODELS])
def test_every_formula_holds(text, terms, truth, options, weight):
    check_lesson(text, Experiment(terms, weight=weight, **truth), **options)


@pytest.mark.parametrize(("options", "weight"), WEIGHTS[:2], ids=str)
@pytest.mark.parametrize(
    ("text", "terms", "subject_to", "rows"),
    [
        ("y = a + b*x", LINE, "a + 2*b = 5", [[1, 2, 5]]),
        ("y = a + b*x", LINE, "b = 2", [[0, 1, 2]]),
        ("y = [poly(x, 2)]", QUADRATIC, "a1 + a2 = 1", [[0, 1, 1, 1]]),
        ("y = [poly(x, 2)]", QUADRATIC, ["a0 = 0", "a1/3 - a2 = -2"], [[1, 0, 0, 0], [0, "1/3", -1, -2]]),
        ("y = a[g] + b*x", by_level("a") | {"b": "x"}, "a[A] - a[B] = 1", [[1, -1, 0, 0, 1]]),
    ],
)
def test_every_formula_holds_under_constraints(text, terms, subject_to, rows, options, weight):
    check_lesson(text, Experiment(terms, weight=weight, constraints=rows), subject_to=subject_to, **options)


@pytest.mark.parametrize(
    ("text", "terms", "subject_to", "rows"),
    [
        ("y = a + b*x", LINE, None, []),
        ("y = b*x", {"b": "x"}, None, []),
        ("y = [poly(x, 2)]", QUADRATIC, None, []),
        ("y = [poly(x, 2)]", QUADRATIC, "a0 = 2*a2", [[1, 0, -2, 0]]),
    ],
)
def test_the_closed_form_holds_under_a_ridge(text, terms, subject_to, rows):
    check_lesson(text, Experiment(terms, constraints=rows, ridge=True), subject_to=subject_to, ridge="0.7")


FACTORS = ["x", "t", "x1", "x2", "x**2", "x*t", "1/x", "(x + 3)", "(t - x1)", "x2/t", "(2*x1 + 1)**2"]
terms_of_a_basis = st.tuples(st.sampled_from(["1", "2", "-3"]), st.sampled_from(FACTORS)).map("*".join)


@settings(max_examples=25, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(terms_of_a_basis, min_size=1, max_size=3), st.booleans(), st.sampled_from(WEIGHTS), st.integers(0, 99))
def test_every_formula_holds_on_random_bases(basis, has_constant, weights, seed):
    terms = dict(zip(["b0", "b1", "b2", "b3"], ["1"] * has_constant + basis, strict=False))
    text = "y = " + " + ".join(f"{name}*({term})" for name, term in terms.items())
    design = sp.Matrix([Experiment({"a": "1"}).evaluated(term) for term in terms.values()])
    if design.rank() == len(terms):
        check_lesson(text, Experiment(terms, weight=weights[1], seed=seed), **weights[0])


@pytest.mark.parametrize(
    ("text", "terms", "subject_to", "rows"),
    [
        ("y = [poly(x, 4)]", QUADRATIC | {"a3": "x**3", "a4": "x**4"}, None, []),
        ("y = [poly(x, 5)]", QUADRATIC | {"a3": "x**3", "a4": "x**4", "a5": "x**5"}, "a0 = 1", [[1, 0, 0, 0, 0, 0, 1]]),
    ],
)
def test_a_large_model_has_its_properties_in_matrices(text, terms, subject_to, rows):
    experiment = Experiment(terms, weight="w", constraints=rows)
    size = len(terms)
    known = experiment.known(experiment.errors, has_hats=True)
    estimates = experiment.estimates(known["y"])
    letters = {
        "Z": experiment.design,
        "W": np.diag(experiment.weights),
        "I": fractions(np.eye(size, dtype=int).tolist()),
    }
    letters |= {"V": experiment.inverse[:, :size], "U": experiment.inverse[:, size:], "C": fractions(rows)[..., :-1]}
    vectors = {"y": known["y"], "ε": experiment.errors, "a": experiment.true, "â": estimates, "d": experiment.held}
    reader = Reader(letters | {name: each[:, None] for name, each in vectors.items()})
    lesson = lsqsym.explain(text, weighted=True, subject_to=subject_to, properties=True)
    assert checked_step(step(lesson, "as weighted sums"), reader) == 3
    carried = lines(lesson, "expectations and covariances")[-1]
    reader.known |= {"σ": SIGMA}
    spread = letters["V"] @ experiment.design.T * experiment.weights @ experiment.design @ letters["V"]
    assert all((reader(side) == SIGMA**2 * spread).all() for _, side in carried.parts[2:])


@pytest.mark.parametrize(
    ("text", "options", "formulas"),
    [
        ("y = beta*x", {"properties": True}, ["β = (Σxᵢyᵢ)/Σxᵢ²", "E[β̂] = β", "= σ²/Σxᵢ²"]),
        ("y = a + b*x", {"properties": True}, ["= σ²/S_xx", "= σ²(1/n + x̄²/S_xx)", "= −σ²x̄/S_xx", "= 4nS_xx > 0"]),
        ("y = beta*x", {"weights": "1/x"}, ["β = (Σyᵢ)/Σxᵢ"]),
        ("s = 1/2 g t^2", {}, ["g = 2 Σsᵢtᵢ²/Σtᵢ⁴"]),
        ("y = a + b1*x1 + b2*x2", {}, ["a = ȳ − b₁x̄₁ − b₂x̄₂", "S₂₂S_1y − S₁₂S_2y", "S₁₁S₂₂ − S₁₂²"]),
        ("y_ij = alpha_i + beta*x_ij + e_ij", {}, ["β = S_xy/S_xx", "α_A = ȳ_A − β x̄_A"]),
    ],
)
def test_the_forms_are_those_of_the_textbook(text, options, formulas):
    page = lsqsym.explain(text, **options).render()
    assert [each for each in formulas if each not in page] == []
    assert "Cramer" not in page or "b1" in text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (None, {"family": "polynomial", "weighted": True}),
        ("Ax = b", {}),
        ("u = a + p*x + q*y; v = b - q*x + p*y", {}),
        ("w1 = 4; w2 = 6; w1 + w2 = 11", {}),
        ("A = 41; B = 60; C = 78", {"subject_to": "A + B + C = 180"}),
        ("y = [spline(x, 5)]", {}),
        ("y = a*f(x) + b*g(x)", {}),
        ("y = a + b*lag(x, 1)", {}),
        ("y = a + b*x", {"sigma": "dy"}),
        ("y = a + b*x", {"grid": "x=-2:2", "notation": "statistics"}),
    ],
)
@needs_latex
def test_every_linear_kind_has_properties(text, options, tmp_path):
    lesson = lsqsym.explain(text, properties=True, **options)
    assert "unbiased" in lesson.render()
    check_latex(lesson, tmp_path)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("y = a + b*x", {"ridge": 1}, "a ridge"),
        ("y = a + b*x", {"subject_to": "a >= 0"}, "a bound"),
        ("y = a + b*x", {"loss": "huber"}, "from the measured values"),
        ("y = a + b*x", {"weights": "1/y"}, "what was measured"),
        ("y = a + b*x", {"sigma": {"x": 1, "y": 1}}, "not exact"),
        ("y = a + b*lag(y, 1)", {}, "earlier errors"),
        ("y = a*exp(b*x)", {}, "not linear in b"),
        ("(x - h)^2 + (y - k)^2 = r^2", {}, "a circle"),
        ("exp(x) = a + b*x", {"over": "x=0:1"}, "no random errors"),
    ],
)
def test_properties_are_refused_where_they_would_be_false(text, options, cause):
    with pytest.raises(LsqError, match=cause):
        lsqsym.explain(text, properties=True, **options)


def test_the_condition_number_is_that_of_the_data():
    x = np.arange(1990, 2001)
    page = " ".join(lsqsym.explain("y = a + b*x", {"x": x, "y": x % 7}).render().split())
    plain, centred = (np.linalg.cond(np.column_stack([x * 0 + 1, each])) for each in (x, x - x.mean()))
    assert page.count("square the condition number") == 1
    assert f"Here it is about {plain / 1e6:.2f} × 10⁶" in page and f"down to about {centred:.3g}." in page


def test_only_a_model_with_no_constant_in_its_span_has_the_remark_on_uncentred_r2():
    data = {"g": [*"ABAB"], "x": [1, 2, 4, 7], "y": [1, 3, 4, 9]}
    assert "uncentred" not in lsqsym.explain("y = a[g] + b*x", data).render()
    assert "uncentred" in lsqsym.explain("y = b[g]*x", data).render()


def test_a_lesson_takes_a_title():
    assert lsqsym.explain("y = a*x", title="Week 3 & 4").render("latex").count(r"Week 3 \& 4") == 1
