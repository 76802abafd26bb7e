"""The module with no extras: as accurate as QR about the mean, at every size, with honest digits."""

import subprocess
import sys
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from linting import assert_passes_linters
from nist import MODELS, certified
from oracle import assert_promise, assert_result, exact, reference
from stress import SHAPES, draw_problem, hold_to_promise, with_solution

import lsqsym
from lsqsym import LsqError

LINE, QUADRATIC = "y = a + b*x", "y = a + b*x + c*x^2"
plain = cache(partial(lsqsym.load, extras=()))


def powers(x, degree):
    return [exact(x) ** k for k in range(degree + 1)]


@settings(max_examples=300)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32))
def test_drawn_problems(model, seed):
    hold_to_promise(plain(model).fit, draw_problem(model, seed), exact=False)


@pytest.mark.parametrize(
    ("seed", "fault"),
    [
        (1798895455003, "a response of zeros"),
        (1798895637621, "zeros, by QR"),
        (1798895455187, "coefficients far below their standard errors"),
        (1798895455355, "an outlier that the sample misses"),
        (1798895456071, "a close fit by QR"),
        (1798895505752, "a response past 64-bit integers"),
    ],
)
def test_rare_draws(seed, fault):
    model = list(SHAPES)[seed % len(SHAPES)]
    assert hold_to_promise(plain(model).fit, draw_problem(model, seed, long=17_000), exact=False) == "kept", fault


@given(st.integers(1, 12), st.integers(0, 2**32))
def test_it_is_at_most_two_digits_behind_householder(degree, seed):
    random = np.random.default_rng(seed)
    u = random.choice([random.uniform, random.normal, random.exponential])(size=random.integers(20, 80))
    x = u + random.choice([0, 1, 1e3])
    y = np.polyval(random.normal(size=degree + 1), u) + 10 ** random.uniform(-12, 0) * random.normal(size=len(u))
    q, r = np.linalg.qr(np.vander(x - x.mean(), degree + 1, increasing=True))
    about_mean = np.polynomial.Polynomial(exact(np.linalg.solve(r, q.T @ y)))
    by_qr = about_mean(np.polynomial.Polynomial([-Fraction(x.mean()), Fraction(1)])).coef
    truth, found = reference(powers(x, degree), exact(y)), plain(f"y = [poly(x, {degree})]").fit(x, y)
    assert found.digits <= truth.digits(found.coefficients) >= min(truth.digits(by_qr), 14) - 2


@pytest.mark.parametrize("name", MODELS)
def test_nist(shared, name):
    problem = certified(shared, name)
    assert problem.digits(plain(problem.model).fit(*problem.variables).coefficients) >= 7


@pytest.mark.parametrize("rows", [30, 20_000])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-140, 1), (1e140, 1e290), (1, 1e-290), (1e-100, 1e-250), (1e60, 1)])
def test_units_of_any_size(rows, x_unit, y_unit):
    random = np.random.default_rng(0)
    x, y = random.integers(1, 99, rows) * x_unit, random.integers(1, 99, rows) * y_unit
    assert_result(plain(QUADRATIC).fit(x, y), reference(powers(x, 2), exact(y)), exact=False)


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("rows", [3, 30, 1000])
def test_a_clean_line_in_epoch_time_has_a_quadratic(target, rows):
    x, y = 1.7e12 + 1000 * np.arange(rows), 0.1 * np.arange(rows)
    module = lsqsym.load("y = [poly(x, 2)]", target, extras="batch")
    found = module.fit(x, y)
    assert found.digits <= reference(powers(x, 2), exact(y)).digits(found.coefficients)
    assert np.abs(found.predict(x) - y).max() < 1e-13 * y.max()
    assert module.fit_batch(x, y).ok


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 5))
def test_digits_are_honest_where_a_coefficient_is_all_error(seed, degree):
    random = np.random.default_rng(seed)
    steps = np.arange(random.integers(degree + 1, 60))
    x, y = 10 ** random.uniform(2, 12) + steps, random.normal() + random.normal() * steps
    found = lsqsym.load(f"y = [poly(x, {degree})]", extras=()).fit(x, y)
    assert found.digits <= reference(powers(x, degree), exact(y)).digits(found.coefficients)


@pytest.mark.parametrize("extras", ["batch", "batch,exact"])
@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize(("x_unit", "y_unit", "weight"), [(1, 1e-200, 1e-300), (1, 1e-290, 1e-100), (1e100, 1e-150, 1)])
def test_underflow_never_passes_for_zero(extras, target, x_unit, y_unit, weight):
    x, y, weights = x_unit * np.arange(4), y_unit * np.array([1, 3, 2, 5]), np.full(4, weight)
    module = lsqsym.load("y = [poly(x, 2)]", target, extras=extras)
    with pytest.raises(LsqError, match="no correct digit"):
        module.fit(x, y, weights=weights)
    assert not module.fit_batch(x, y, weights).ok


def test_a_coefficient_that_underflows_is_refused():
    with pytest.raises(LsqError, match="range of floating point"):
        plain(LINE).fit(np.array([1, 2, 4]) * 1e200, np.array([1, 3, 4]) * 1e-200)


@pytest.mark.parametrize("family", ["chebyshev", "legendre"])
@pytest.mark.parametrize("degree", [20, 24])
def test_orthogonal_polynomials_keep_their_digits(family, degree):
    random = np.random.default_rng(0)
    x, wanted = np.cos(np.linspace(0, np.pi, 200)), random.normal(size=degree + 1)
    y = getattr(np.polynomial, family.capitalize())(wanted)(x)
    found = plain(f"y = [{family}(x, {degree})]").fit(x, y)
    np.testing.assert_allclose(found.coefficients, wanted, atol=1e-12, rtol=0)


@pytest.mark.parametrize("rows", [12, 20_000])
@pytest.mark.parametrize("noise", [1, 1e-9])
@pytest.mark.parametrize("start", [0, 2000])
def test_restrictions_in_doubles(rows, noise, start):
    random = np.random.default_rng(3)
    x = start + random.integers(0, 640, rows) / 64
    y = 3 + 2 * x - x * x + noise * random.normal(size=rows)
    model, (one, first, second) = lsqsym.Model(QUADRATIC), powers(x, 2)

    found = plain(model.restricted("b + c = 1")).fit(x, y)
    truth = reference([one, second - first], exact(y) - first)
    truth.squares = exact(y).dot(exact(y))
    assert_promise(found.coefficients[::2], found.standard_errors[::2], found.s_r, truth, found.digits, exact=False)
    assert found.coefficients[1:].sum() == pytest.approx(1, rel=1e-14)

    found = plain(model.restricted("c >= 0")).fit(x, y)
    truth = reference([one, first], exact(y))
    assert_promise(found.coefficients[:2], found.standard_errors[:2], found.s_r, truth, exact=False)
    assert (found.coefficients[2], found.standard_errors[2]) == (0, 0)

    # A ridge of 4 is one more row of height 2 for each penalised coefficient.
    found = plain(model.restricted(ridge=True)).fit(x, y, ridge=4)
    truth = reference([[*one, 0, 0], [*first, 2, 0], [*second, 0, 2]], [*y, 0, 0])
    assert 4 < found.digits <= with_solution(truth, truth.coefficients).digits(found.coefficients)
    assert found.s_r == pytest.approx(((y - found.predict(x)) ** 2).sum(), rel=1e-6)


def test_a_bound_that_does_not_bind_costs_no_digits():
    t = 1.7e9 + np.arange(40.0)
    y = np.cos(t)
    bounded = plain(lsqsym.Model("y = [poly(t, 3)]").restricted("a3 >= -1")).fit(t, y)
    assert reference(powers(t, 3), exact(y)).digits(bounded.coefficients) > 12


def test_a_constraint_or_a_ridge_can_stand_in_for_missing_rows():
    assert plain(lsqsym.Model(LINE).restricted("a = 1")).fit([2], [7]).coefficients == pytest.approx([1, 3])
    assert plain(lsqsym.Model(LINE).restricted(ridge=True)).fit([2, 2], [7, 9], ridge=1).coefficients == pytest.approx(
        [8, 0]
    )


def test_load_has_the_extras_that_are_asked_for_or_else_all():
    names = {"Accumulator", "fit_batch", "fit_exactly", "fit_series"}
    assert names <= vars(lsqsym.load(LINE)).keys()
    assert names.isdisjoint(vars(plain(LINE)))
    assert names & vars(lsqsym.load(LINE, subject_to="a = 1", extras="accumulator")).keys() == {"Accumulator"}
    assert not hasattr(lsqsym.load(LINE, subject_to="a = 1"), "fit_batch")


@pytest.mark.parametrize("name", ["origin", "norms", "rounding", "dot", "n", "sum_x", "x0", "one", "axis", "row"])
def test_a_variable_may_have_a_name_that_the_code_uses(name):
    model = lsqsym.Model(
        f"y = s_r + mean_x*x + v00*log(`{name}`) + b*(`{name}` - 1)^2", coefficients="s_r,mean_x,v00,b"
    )
    assert "def fit_batch" in lsqsym.generate(model, extras="accumulator,batch,exact,series")


SHIPPED = {
    "line": [LINE, "--with", "batch"],
    "my-wave": ["y = a + b*sin(w*t) + c*cos(w*t)", "--const", "w", "--with", "exact"],
    "levels": ["y = a[g] + b*x", "--levels", 'g=A,"B, ""C"""', "--subject-to", "b >= 0"],
    "ridge": [QUADRATIC, "--ridge"],
    "huber": [LINE, "--loss", "huber"],
    "decay": ["y = a + b*exp(-k*t)"],
}


def test_shipped_tests_pass_alone_and_catch_a_fault(command, tmp_path):
    for name, arguments in SHIPPED.items():
        done = command("generate", *arguments, "--with", "tests", "-o", f"{name}.py")
        assert done.returncode == 0, done.stderr
    (tmp_path / "conftest.py").write_text('import sys\n\nsys.modules["lsqsym"] = None\n')

    def run_tests():
        return subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)

    done = run_tests()
    assert done.returncode == 0, done.stdout
    for name in SHIPPED:
        path = tmp_path / f"{name}.py"
        path.write_text(path.read_text("utf-8").replace("y = y - y0", "y = 1.001 * y - y0"), "utf-8")
    failed = run_tests().stdout
    assert all(f"FAILED test_{name}.py" in failed for name in SHIPPED if name != "levels"), failed

    for path in [*tmp_path.glob("*.py")]:
        if path.name not in ("test_line.py", "test_levels.py", "huber.py", "decay.py"):
            path.unlink()
    assert_passes_linters(tmp_path)


def test_generate_writes_its_tests_from_python_too(tmp_path):
    source = lsqsym.generate(LINE, extras=["tests"], output=tmp_path / "line.py")
    assert (tmp_path / "line.py").read_text("utf-8") == source == lsqsym.generate(LINE)
    assert "line.py" in (tmp_path / "test_line.py").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "mend"),
    [([], "-o FILE"), (["-o", "line.py", "--no-check"], "Leave out --no-check"), (["-o", "line.h"], "numpy or numba")],
)
def test_tests_need_a_checked_python_file(command, tmp_path, options, mend):
    done = command("generate", LINE, "--with", "tests", *options)
    assert (done.returncode, done.stdout, [*tmp_path.iterdir()]) == (2, "", [])
    assert mend in done.stderr


def test_a_ridge_takes_fewer_rows_than_coefficients():
    found = plain(lsqsym.Model(QUADRATIC).restricted(ridge=True)).fit([2], [7], ridge=1)
    assert found.coefficients == pytest.approx([7, 0, 0])


def test_exact_sums_do_not_count_the_rounding_of_a_polynomial():
    x, y = 200 + np.arange(1, 41) / 50, np.cos(np.arange(40) ** 2)
    found = lsqsym.load("y = [chebyshev(x, 3)]").fit(x, y)
    terms = [exact(x) ** 0, exact(x), 2 * exact(x) ** 2 - 1, 4 * exact(x) ** 3 - 3 * exact(x)]
    assert 12 <= found.digits <= reference(terms, exact(y)).digits(found.coefficients)
