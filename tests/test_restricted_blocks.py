"""Constraints, bounds and a ridge on many levels, on splines and on many columns, against independent solves."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import exact, reference
from scipy.interpolate import BSpline
from scipy.optimize import lsq_linear, nnls

import lsqsym
from lsqsym import LsqError
from lsqsym.fitting import least_squares


@pytest.fixture
def no_generated_code(monkeypatch):
    monkeypatch.delattr(least_squares, "module_for")


def panel(levels, seed=0, each=5, offset=0):
    random = np.random.default_rng(seed)
    g = np.arange(levels * each) % levels
    x = random.uniform(0, 4, len(g))
    y = random.normal(size=levels)[g] - 0.3 * x + random.normal(size=len(g))
    return {"g": g, "x": x + offset, "y": y, "w": random.uniform(0.5, 2, len(g))}


def indicators(g):
    return (g[:, None] == np.arange(g.max() + 1)).astype(float)


def by_lagrange(design, y, equalities=(), penalty=0):
    """The coefficients and their covariance for unit noise. Each equality ends with its value."""
    size, rows = design.shape[1], np.reshape(equalities, (-1, design.shape[1] + 1))
    gram = design.T @ design + np.diag(penalty + np.zeros(size))
    inverse = np.linalg.inv(np.block([[gram, rows[:, :-1].T], [rows[:, :-1], np.zeros((len(rows),) * 2)]]))
    return (inverse @ np.append(design.T @ y, rows[:, -1]))[:size], inverse[:size, :size]


def values(fit):
    return np.array([*fit.coefficients.values()])


@pytest.mark.usefixtures("no_generated_code")
@pytest.mark.parametrize("levels", [40, 1100])
def test_equalities_among_levels_and_a_slope(levels):
    data = panel(levels)
    texts = ["a[3] = a[7]", "a[0] + a[1] + 2*b = 1", "a[9] = 0.5"]
    rows = np.zeros((3, levels + 2))
    rows[0, [3, 7]], rows[1, [0, 1, levels, -1]], rows[2, [9, -1]] = (1, -1), (1, 1, 2, 1), (1, 0.5)
    design = np.column_stack([indicators(data["g"]), data["x"]])
    roots = np.sqrt(data["w"])
    wanted, inverse = by_lagrange(design * roots[:, None], data["y"] * roots, rows)

    fit = lsqsym.fit("y = a[g] + b*x", data, subject_to=texts, weights="w")
    s_r = data["w"] @ (data["y"] - design @ wanted) ** 2
    assert_allclose(values(fit), wanted, atol=1e-11)
    assert (fit.dof, fit.s_r) == (4 * levels + 2, pytest.approx(s_r))
    assert_allclose(np.square([*fit.standard_errors.values()]), inverse.diagonal() * s_r / fit.dof, atol=1e-12)
    assert (fit.coefficients["a[9]"], fit.standard_errors["a[9]"]) == (0.5, 0)
    assert_allclose(fit.predict(data), design @ wanted, atol=1e-11)
    differences = np.column_stack([np.diff(np.eye(levels), axis=0), np.zeros(levels - 1)])
    covariance = differences @ inverse @ differences.T * s_r / fit.dof
    wald = differences @ wanted @ np.linalg.pinv(covariance, 1e-11, hermitian=True) @ differences @ wanted
    assert fit.term_tests[0]["dof"][0] == levels - 2
    assert fit.term_tests[0]["f"] == pytest.approx(wald / (levels - 2))
    assert fit.leverage.sum() == pytest.approx(levels - 2)


@pytest.mark.usefixtures("no_generated_code")
@pytest.mark.parametrize("levels", [40, 600])
def test_a_ridge_on_levels_that_the_data_cannot_determine(levels):
    data = panel(levels, each=1, offset=3)
    ones = indicators(data["g"])
    design = np.column_stack([np.ones(levels), ones[:, 1:], ones * data["x"][:, None], data["x"] ** 2])
    wanted, _ = by_lagrange(design, data["y"], penalty=0.7 * (np.arange(design.shape[1]) > 0))
    fit = lsqsym.fit("y = a + c[g] + b[g]*x + d*x^2", data, ridge=0.7)
    assert_allclose(values(fit), wanted, atol=1e-9)
    assert fit.s_r == pytest.approx(np.square(data["y"] - design @ wanted).sum())


@given(st.integers(0, 2**32), st.sampled_from([3, 30, 150]), st.sampled_from([0, 0.5]))
def test_a_bound_on_every_level(seed, levels, ridge):
    data = panel(levels, seed)
    design = np.column_stack([np.ones(5 * levels), indicators(data["g"])[:, 1:], data["x"]])
    rows = np.vstack([design, ridge**0.5 * np.eye(levels + 1)[1:]])
    lowest = np.append(-np.inf, np.zeros(levels))
    wanted = lsq_linear(rows, np.append(data["y"], np.zeros(levels)), (lowest, np.inf), "bvls", tol=1e-14).x
    fit = lsqsym.fit("y = a + c[g] + b*x", data, subject_to=["c[g] >= 0", "b >= 0"], ridge=ridge or None)
    assert_allclose(values(fit), wanted, atol=1e-9)
    assert fit.binding == [f"{name} >= 0" for name, value in fit.coefficients.items() if value == 0]


@pytest.mark.parametrize("offset", [0, 2000, 1.7e9])
@pytest.mark.parametrize("fixed", ["a[1]", "b"])
def test_digits_under_a_constraint_are_honest(offset, fixed):
    data = panel(35, offset=offset)
    x, y = exact(data["x"]), exact(data["y"])
    columns = {f"a[{k}]": exact(each) for k, each in enumerate(indicators(data["g"]).T)} | {"b": x, "c": x * x}
    rest = y - 2 * columns.pop(fixed)
    fit = lsqsym.fit("y = a[g] + b*x + c*x^2", data, subject_to=f"{fixed} = 2")
    assert fit.coefficients[fixed] == 2
    assert 3 < fit.digits <= reference([*columns.values()], rest).digits([fit.coefficients[name] for name in columns])


@pytest.mark.parametrize("options", [{"subject_to": "b >= 0"}, {"subject_to": "a + c[5] = 1"}, {"ridge": 1}])
def test_memory_grows_with_rows_and_levels_and_not_their_product(options, tmp_path):
    data = panel(20_000, each=3)
    tracemalloc.start()
    fit = lsqsym.fit("y = a + c[g] + b*x", data, **options)
    found = fit.to_dict()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60e6
    fit.save(tmp_path / "fit.json")
    again = lsqsym.read_fit(tmp_path / "fit.json")
    assert (again.coefficients, again.binding, again.f_p) == (found["coefficients"], found["binding"], found["f_p"])


@pytest.mark.parametrize(
    ("levels", "text", "cause"),
    [
        (1001, "a[g] >= 0", "up to 1,000 levels, not 1,001"),
        (5, "a[7] >= 0", r"a\[7\] is not a coefficient"),
        (5, "a >= 0", r"as in b\[g\] >= 0"),
        (5, "a[g] >= 1 and a[2] <= 0", "No coefficients can meet"),
    ],
)
def test_refusals(levels, text, cause):
    with pytest.raises(LsqError, match=cause):
        lsqsym.fit("y = a[g] + b*x", panel(levels), subject_to=text)


@pytest.mark.usefixtures("no_generated_code")
def test_a_monotone_spline():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, 2000)
    y = np.tanh(10 * x - 5) + random.normal(0, 0.2, 2000)
    fit = lsqsym.fit("y = spline(x, 60)", {"x": x, "y": y}, subject_to=[f"s{k} <= s{k + 1}" for k in range(59)])
    breaks = fit.knots["x"]
    design = BSpline.design_matrix(x, [breaks[0]] * 3 + breaks + [breaks[-1]] * 3, 3).toarray()
    rises = lsq_linear(design @ np.tri(60), y, (np.append(-np.inf, np.zeros(59)), np.inf), "bvls", tol=1e-14).x
    assert_allclose(values(fit), np.cumsum(rises), atol=1e-10)
    assert (np.diff(values(fit)) >= 0).all()
    assert len(fit.binding) == np.count_nonzero(rises == 0) > 10


@pytest.mark.usefixtures("no_generated_code")
@pytest.mark.parametrize("noise", [1, 1e-9])
def test_many_non_negative_coefficients(noise):
    random = np.random.default_rng(0)
    design = random.uniform(size=(1500, 80))
    y = design @ random.normal(size=80).clip(0) + random.normal(0, noise, 1500)
    model = "y = " + " + ".join(f"a{k}*x{k}" for k in range(80))
    data = {f"x{k}": column for k, column in enumerate(design.T)} | {"y": y}
    fit = lsqsym.fit(model, data, subject_to=[f"a{k} >= 0" for k in range(80)])
    wanted, residual = nnls(design, y)
    assert_allclose(values(fit), wanted, atol=1e-12)
    assert fit.s_r == pytest.approx(residual**2, rel=1e-5, abs=0)
    assert len(fit.binding) == np.count_nonzero(wanted == 0) > 10


@pytest.mark.parametrize("rows", [60, 1100])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_many_plain_columns_keep_the_promise(rows, offset):
    random = np.random.default_rng(0)
    design = random.integers(0, 99, (31, rows)) + offset
    y = random.integers(0, 99, rows).astype(float)
    model = "y = [1, " + ", ".join(f"x{k}" for k in range(31)) + "]"
    fit = lsqsym.fit(model, {f"x{k}": column for k, column in enumerate(design)} | {"y": y})
    truth = reference([1, *map(exact, design)], exact(y))
    assert 8 < fit.digits <= truth.digits(values(fit)) >= (12 if rows == 60 else 9)
    assert_allclose([*fit.standard_errors.values()], truth.standard_errors, rtol=1e-8)


@pytest.mark.parametrize(
    ("model", "lacking"),
    [
        ("y = spline(x, 6) + b[g]*x", "b[0]"),
        ("y = a + spline(2*x - 1, 6) + b[g]*x^2", "b[0]"),
        ("y = spline(exp(x), 6) + b[g]*exp(x)", "b[0]"),
        ("y = spline(x, 6) + b[g]*x^4", None),
        ("y = spline(x, 6) + b[g]*w", None),
    ],
)
def test_a_spline_can_give_the_sum_of_the_slopes(model, lacking):
    fit = lsqsym.fit(model, panel(3, each=30))
    assert {"b[0]", "b[1]", "b[2]"} - fit.coefficients.keys() == {lacking} - {None}


def test_the_callers_arrays_are_left_alone():
    data = panel(4)
    copies = {name: column.copy() for name, column in data.items()}
    lsqsym.fit("y = a[g] + b[g]*w + c[g]*sin(x)", data)
    lsqsym.fit("y = b[g]*w + c[g]*x", data)
    assert all((data[name] == column).all() for name, column in copies.items())


@pytest.mark.parametrize("options", [{"level": 0.9}, {"subject_to": "b >= -0.3"}, {"level": 0.5, "sigma": "w"}])
@pytest.mark.parametrize("window", [None, 4])
def test_the_kernels_give_the_table_of_the_single_fits(options, window):
    data = panel(30, each=6)
    data["x"][data["g"] == 3] = 1
    data["g"][-2:] = 99

    def table(**more):
        if window:
            return lsqsym.fit_rolling("y = a + b*x", data, window, by="g", **options, **more)
        return lsqsym.fit_groups("y = a + b*x", data, "g", **options, **more)

    quick, single = table(), table(report="q = a")
    assert quick.schema == single.select(quick.columns).schema
    assert quick["status", "notes", "n"].equals(single["status", "notes", "n"])
    numbers = [name for name in quick.columns if name not in ("status", "notes", "digits")]
    assert_allclose(quick[numbers].to_numpy(), single[numbers].to_numpy(), rtol=1e-9, atol=1e-12)
