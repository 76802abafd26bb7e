"""The accuracy promise, for generated Python, against exact fractions."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nist import MODELS, certified
from oracle import assert_promise, assert_result, exact, reference
from stress import SHAPES, draw_problem, hold_to_promise

import lsqsym
from lsqsym.runtime.rows import Rows

TARGETS = ["numpy", "numba"]
CUBIC = "y = [poly(x, 3)]"


def powers(x, degree):
    x = exact(x)
    return [x**k for k in range(degree + 1)]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", MODELS)
def test_nist(shared, name, target):
    problem = certified(shared, name)
    found = lsqsym.load(problem.model, target).fit(*problem.variables)
    assert problem.digits(found.coefficients) >= 13


@settings(max_examples=300)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32))
def test_drawn_problems(model, seed):
    hold_to_promise(lsqsym.load(model).fit, draw_problem(model, seed))


@pytest.mark.parametrize("model", [CUBIC, "y = [x, z]", "y = [1, log(x), log(x)^3]"])
@given(st.integers(0, 2**32))
def test_drawn_problems_with_numba(model, seed):
    hold_to_promise(lsqsym.load(model, "numba").fit, draw_problem(model, seed))


@pytest.mark.parametrize(
    ("degree", "noise", "weighted"), [(3, 0, False), (3, 1e-7, True), (14, 1, False), (14, 0, True)]
)
def test_numba_runs_its_own_kernels_on_hard_problems(monkeypatch, degree, noise, weighted):
    random = np.random.default_rng(4)
    x = 2000 * (degree == 3) + random.integers(-1000, 3000, 17_000) / 64
    y, weights = (
        np.cos(x / 4) * (degree > 3) + x / 3 + noise * random.normal(size=len(x)),
        random.integers(0, 3, len(x)),
    )
    module, weights = lsqsym.load(f"y = [poly(x, {degree})]", "numba"), weights if weighted else None
    monkeypatch.setattr(Rows, "sums", None)  # Only QR, for nearly dependent terms, is left to NumPy.
    assert_result(module.fit(x, y, weights=weights), reference(powers(x, degree), y.tolist(), weights))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("noise", [1, 3e-3, 1e-5, 1e-10, 0])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_long_inputs_at_every_noise_level(target, noise, offset):
    random = np.random.default_rng(0)
    x = random.uniform(0, 1000, 20_000) + offset
    y = np.polyval([2, -1, 3, 5], (x - offset) / 500) + noise * random.normal(size=len(x))
    weights = random.integers(0, 3, len(x)) if offset else None
    assert_result(lsqsym.load(CUBIC, target).fit(x, y, weights=weights), reference(powers(x, 3), y.tolist(), weights))


@pytest.mark.parametrize("rows", [60, 5000])
def test_degree_twenty(rows):
    random = np.random.default_rng(1)
    x = random.integers(-500, 500, rows) / 64
    y = np.sin(x) + random.normal(size=rows)
    assert_result(lsqsym.load("y = [poly(x, 20)]").fit(x, y), reference(powers(x, 20), y.tolist()))


def test_a_high_chebyshev_degree_stays_well_conditioned():
    x = np.cos(np.linspace(0, np.pi, 300))
    found = lsqsym.load("y = [chebyshev(x, 40)]").fit(x, np.abs(x))
    np.testing.assert_allclose(found.coefficients, np.polynomial.chebyshev.chebfit(x, np.abs(x), 40), atol=1e-12)


def test_an_exact_fit_is_exact_and_predicts_on_epoch_seconds():
    steps = np.arange(12)
    found = lsqsym.load("y = [poly(t, 4)]").fit(1_700_000_000 + steps, 3 + 2 * steps)
    assert found.coefficients.tolist() == [3 - 3_400_000_000, 2, 0, 0, 0]
    assert (found.s_r, found.r2) == (0, 1)
    assert found.predict(1_700_000_020) == pytest.approx(43, rel=1e-14)


@pytest.mark.parametrize("rows", [5, 200, 1500])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_responses(rows, weighted):
    random = np.random.default_rng(2)
    x, weights = random.uniform(2000, 2010, rows), random.integers(rows < 9, 4, rows) if weighted else None
    series = np.vander(x - 2000, 4) @ random.normal(size=(4, 7)) + random.normal(size=(rows, 7)) * [
        1,
        9,
        1e-4,
        0,
        1,
        1,
        1,
    ]
    series[:, 4], series[:, 5] = 3, series[:, 5] + 1e9
    module = lsqsym.load(CUBIC)
    found = module.fit(x, series, weights=weights)
    for k, y in enumerate(series.T):
        truth, alone = reference(powers(x, 3), y.tolist(), weights), module.fit(x, y, weights=weights)
        assert_promise(found.coefficients[:, k], found.standard_errors[:, k], found.s_r[k], truth, found.digits[k])
        np.testing.assert_allclose(found.predict(x)[:, k], alone.predict(x), rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(found.covariance[..., k].diagonal() ** 0.5, found.standard_errors[:, k])
        if rows <= 1000 or k != 3:  # Long data without noise has S_r only to the rounding of its residuals.
            np.testing.assert_allclose(found.covariance[..., k], alone.covariance, rtol=1e-7)
        np.testing.assert_allclose(found.r2[k], alone.r2, rtol=1e-7)


@pytest.mark.parametrize("largest", [7.0, 1e9, 1e12])
def test_numba_keeps_the_digits_of_waves_at_any_angle(largest):
    random = np.random.default_rng(2)
    t = random.uniform(-largest, largest, 1500)
    y = 1 + 2 * np.sin(t) - np.cos(t) + random.normal(0, 1e-3, 1500)
    found = lsqsym.load("y = [1, sin(t), cos(t)]", "numba").fit(t, y)
    assert reference([1, exact(np.sin(t)), exact(np.cos(t))], exact(y)).digits(found.coefficients) > 13


@pytest.mark.parametrize("rows", [12, 6000])
def test_constraints_and_ridge(rows):
    random = np.random.default_rng(3)
    x, y = random.uniform(2000, 2010, rows), random.normal(size=rows)
    model, (one, first, second) = lsqsym.Model("y = a + b*x + c*x^2"), powers(x, 2)

    found = lsqsym.load(model.restricted("b + c = 1")).fit(x, y)
    truth = reference([one, second - first], exact(y) - first)
    assert_promise(found.coefficients[::2], found.standard_errors[::2], found.s_r, truth)
    assert found.coefficients[1:].sum() == pytest.approx(1, rel=1e-14)
    assert found.s_t == pytest.approx(y.var() * rows)

    # A ridge of 4 is one more row of height 2 for each penalised coefficient.
    found = lsqsym.load(model.restricted(ridge=True)).fit(x, y, ridge=4)
    truth = reference([[*one, 0, 0], [*first, 2, 0], [*second, 0, 2]], [*y, 0, 0])
    assert truth.digits(found.coefficients) >= (12 if rows <= 1000 else found.digits)
    assert found.s_r == pytest.approx(((y - found.predict(x)) ** 2).sum(), rel=1e-9)
    assert np.isnan(found.standard_errors).all()


@pytest.mark.parametrize("ridge", [2.0**-30, 2.0**-40, 2.0**-50])
def test_s_r_has_its_digits_where_the_penalty_is_far_larger(ridge):
    x = np.random.default_rng(5).uniform(1, 2, 200)
    y = 3 + 7 * x
    one, first = powers(x, 1)
    a, b = reference([[*one, 0], [*first, ridge**0.5]], [*y, 0]).coefficients
    found = lsqsym.load(lsqsym.Model("y = a + b*x").restricted(ridge=True)).fit(x, y, ridge=ridge)
    assert found.s_r == pytest.approx(float(((exact(y) - a - b * first) ** 2).sum()), rel=1e-8, abs=0)


@settings(max_examples=100)
@example("y = [1, log(x), log(x)^3]", 101216)
@example("y = [1, x, z]", 102093)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32))
def test_drawn_problems_as_one_of_many_responses(model, seed):
    def fit(*variables, weights):
        *inputs, y = variables
        found = lsqsym.load(model).fit(*inputs, np.column_stack([np.cos(np.arange(len(y))), y]), weights=weights)
        names = "coefficients", "standard_errors", "s_r", "r2", "digits"
        return found._replace(**{name: getattr(found, name).T[1] for name in names})

    hold_to_promise(fit, draw_problem(model, seed))


def test_digits_counts_the_rounding_of_integers_inside_a_sum():
    random, start = np.random.default_rng(0), 1_700_000_000_000_000_000
    elapsed = np.sort(random.integers(0, 10**7, 200))
    y = 3 + 2e-6 * elapsed + random.normal(size=200)
    found = lsqsym.load(f"y = a + b*(t - {start})").fit(start + elapsed, y)
    assert found.digits <= reference([1, exact(elapsed)], exact(y)).digits(found.coefficients)
