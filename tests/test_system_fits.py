"""Fits of several equations and of observation equations, against a stacked solve in fractions."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import polars as pl
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import lsqsym
from lsqsym import LsqError
from lsqsym.fitting.saved.saving import checksum
from lsqsym.render import system_plots

pytestmark = pytest.mark.filterwarnings("ignore::lsqsym.errors.ReadingWarning")

HELMERT = "u = a + p*x + q*y; v = b - q*x + p*y"
SCREEN = "u = a + b*x + c*y; v = d + f*x + g*y"
WEIGHINGS = "w1 = 4; w2 = 6; w2 - w1 = 1; w1 + w2 = 11"
IMPEDANCE = "re = Rs + R/(1 + (f*R*C)^2); im = -R^2*C*f/(1 + (f*R*C)^2)"


def survey(n, origin=5e6, noise=(1e-3, 1e-3), seed=0):
    random = np.random.default_rng(seed)
    x, y = origin + random.uniform(0, 1000, n), origin / 10 + random.uniform(0, 1000, n)
    u = 100 + 1.00001 * x + 1e-4 * y + random.normal(0, noise[0], n)
    v = -50 - 1e-4 * x + 1.00001 * y + random.normal(0, noise[1], n)
    return {"x": x, "y": y, "u": u, "v": v, "k": np.arange(n) % 2}


def helmert_rows(data, number=Fraction):
    """Of a, p, q, b and the response: all those of u, and then all those of v."""
    points = [[*map(number, row)] for row in zip(*(data[name].tolist() for name in "xyuv"), strict=True)]
    return [[1, x, y, 0, u] for x, y, u, _ in points] + [[0, y, -x, 1, v] for x, y, _, v in points]


def oracle(rows, weights=None, constraints=()):
    """The coefficients, S_r, and the inverse of the normal equations. None if they are singular."""
    weights = [*map(Fraction, weights or [1] * len(rows))]
    size = len(rows[0]) - 1
    places = range(size + 1)
    gram = sp.Matrix(
        [[sum(w * row[j] * row[k] for w, row in zip(weights, rows, strict=True)) for k in places] for j in places]
    )
    system, right = gram[:size, :size], gram[:size, size]
    if constraints:
        fixed = sp.Matrix(constraints)
        system = system.row_join(fixed[:, :size].T).col_join(fixed[:, :size].row_join(sp.zeros(fixed.rows)))
        right = right.col_join(fixed[:, size])
    if system.det() == 0:
        return None
    inverse = system.inv()
    solution = (inverse * right)[:size, :]
    misfit = solution.col_join(sp.Matrix([-1]))
    return [*map(Fraction, solution)], Fraction((misfit.T * gram * misfit)[0]), inverse[:size, :size]


def assert_agrees(fit, names, expected, dof, digits=12, absolute=False):
    solution, s_r, inverse = expected
    variance = 1 if absolute else s_r / dof
    assert fit.dof == dof
    assert fit.s_r == pytest.approx(float(s_r), rel=1e-8)
    for k, name in enumerate(names):
        assert fit.coefficients[name] == pytest.approx(float(solution[k]), rel=10.0**-digits, abs=1e-14)
        assert fit.standard_errors[name] == pytest.approx(float(inverse[k, k] * variance) ** 0.5, rel=1e-8, abs=1e-14)


def command(*words):
    line = [sys.executable, "-m", "lsqsym", *map(str, words)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(("n", "origin", "noise", "digits"), [(3, 5e6, 1e-3, 12), (20, 0, 1, 12), (1500, 5e6, 1e-3, 9)])
def test_helmert_agrees_with_fractions(n, origin, noise, digits):
    data = survey(n, origin, (noise, noise))
    fit, expected = lsqsym.fit(HELMERT, data), oracle(helmert_rows(data))
    assert_agrees(fit, "apqb", expected, 2 * n - 4, digits)
    assert (fit.n, fit.r2, fit.aic) == (n, None, None)
    solution, s_r, inverse = expected
    variance = s_r / fit.dof
    scales = np.outer(*[[*fit.standard_errors.values()]] * 2)
    assert fit.covariance / scales == pytest.approx(np.array(inverse * variance, float) / scales, abs=1e-8)

    new = {"x": np.array([origin + 1500.0]), "y": np.array([origin / 10 + 20]), "u": np.zeros(1), "v": np.zeros(1)}
    for left, row in zip("uv", helmert_rows(new), strict=True):
        terms = sp.Matrix(row[:4])
        value = float(terms.dot(solution))
        half = stats.t.ppf(0.975, fit.dof) * float(variance * (1 + terms.dot(inverse * terms))) ** 0.5
        assert fit.predict(new)[left] == pytest.approx([value], rel=1e-14)
        assert np.ravel(fit.interval(new)[left]) == pytest.approx([value - half, value + half], abs=1e-5 * half)
        assert fit.fitted[left] + fit.residuals[left] == pytest.approx(data[left], rel=1e-15)
    assert sum(each["s_r"] for each in fit.equations) == pytest.approx(fit.s_r, rel=1e-5)
    assert sum(each["dof"] for each in fit.equations) == pytest.approx(fit.dof)


def test_helmert_of_two_points():
    data = survey(2)
    fit = lsqsym.fit(HELMERT, data)
    assert [*fit.coefficients.values()] == pytest.approx([*map(float, oracle(helmert_rows(data))[0])], rel=1e-12)
    assert (fit.dof, fit.s_r, fit.standard_errors["p"]) == (0, 0, None)
    assert fit.predict(data)["v"] == pytest.approx(data["v"], abs=1e-8)
    assert lsqsym.fit(HELMERT, data, sigma=0.001).standard_errors["p"] > 0
    with pytest.raises(LsqError, match="Too few rows: 1, to find 4 unknowns from u, v"):
        lsqsym.fit(HELMERT, survey(1))


@pytest.mark.parametrize("origin", [0, 5e6])
@pytest.mark.parametrize(
    "sigma", [{"u": "1 + k", "v": 0.25}, ["u=1+k", "v=1/4"], {"u": np.arange(8) % 2 + 1, "v": np.full(8, 0.25)}]
)
def test_each_equation_has_its_own_error_bars(sigma, origin):
    data = survey(8, origin, (1, 0.25))
    weights = [1, 0.25] * 4 + [16] * 8
    expected = oracle(helmert_rows(data), weights)
    assert_agrees(lsqsym.fit(HELMERT, data, sigma=sigma), "apqb", expected, 12, absolute=True)
    assert_agrees(lsqsym.fit(HELMERT, data, weights={"u": "1/(1 + k)^2", "v": 16}), "apqb", expected, 12)


@pytest.mark.parametrize(
    "weights",
    [
        {"u": None, "v": 4},
        (None, 4),
        (1, np.full(6, 4)),
        [np.ones(6), [4] * 6],
        ("1", "w, of v"),
        "1,4",
        "v=4,u=1",
        "u=max(k, 1), v=4*max(1, k)",
    ],
)
def test_every_way_to_give_each_equation_its_weights(weights):
    data = survey(6, 0, (1, 1)) | {"w, of v": np.full(6, 4)}
    assert_agrees(lsqsym.fit(HELMERT, data, weights=weights), "apqb", oracle(helmert_rows(data), [1] * 6 + [4] * 6), 8)


def test_a_zero_weight_takes_a_row_from_one_equation():
    data = survey(6, 0, (1, 1))
    fit = lsqsym.fit(HELMERT, data, weights={"u": "k", "v": 1})
    assert_agrees(fit, "apqb", oracle(helmert_rows(data), [0, 1] * 3 + [1] * 6), 5)
    assert fit.n == 6
    assert np.isnan(fit.residuals["u"]).tolist() == [True, False] * 3


@pytest.mark.parametrize("constraint", ["q = 0", "q <= 0"])
def test_constraints_and_exact_fits(constraint):
    data = survey(5)
    fixed = [[0, 0, 1, 0, 0]]
    assert_agrees(lsqsym.fit(HELMERT, data, subject_to=constraint), "apqb", oracle(helmert_rows(data), None, fixed), 7)
    fit = lsqsym.fit(HELMERT, data, subject_to=constraint, exact=True, sigma={"u": 0.1, "v": 0.5})
    as_written = helmert_rows(data, lambda value: Fraction(repr(value)))
    solution, s_r, _ = oracle(as_written, [100] * 5 + [4] * 5, fixed)
    assert ([*fit.exact.values()], fit.exact_s_r) == (solution, s_r)


@pytest.mark.parametrize(("n", "origin"), [(6, 5e6), (30, 0), (3000, 5e6)])
def test_separate_equations_keep_their_own_errors(n, origin):
    data = survey(n, origin, (0.1, 100))
    fit = lsqsym.fit(SCREEN, data)
    for entry, text in zip(fit.equations, SCREEN.split("; "), strict=True):
        alone, left = lsqsym.fit(text, data), entry["left"]
        assert entry["residual_sd"] == pytest.approx(alone.residual_sd, rel=1e-8)
        assert np.array(fit.interval(data)[left]) == pytest.approx(np.array(alone.interval(data)), rel=1e-9)
        for key in ("coefficients", "standard_errors", "t", "p", "confidence_intervals"):
            for name, value in getattr(alone, key).items():
                assert getattr(fit, key)[name] == pytest.approx(value, rel=1e-7), (key, name)
    assert fit.residual_sd is None
    assert not fit.covariance[:3, 3:].any()


def test_a_constraint_pools_the_equations_that_it_ties():
    data = survey(6, 0, (1, 1))
    tied, shared = lsqsym.fit(SCREEN, data, subject_to=["b = g", "c = -f"]), lsqsym.fit(HELMERT, data)
    assert tied.dof == 8
    assert tied.standard_errors["g"] == pytest.approx(shared.standard_errors["p"], rel=1e-9)
    assert tied.predict(data)["v"] == pytest.approx(shared.predict(data)["v"], rel=1e-11)


def test_each_connected_set_has_its_own_variance():
    data = survey(7, 0, (1, 1)) | {"z": np.random.default_rng(1).normal(0, 1000, 7)}
    fit = lsqsym.fit("u = a + p*x + q*y; z = c + d*x; v = b - q*x + p*y", data)
    apart = (
        lsqsym.fit(HELMERT, data).confidence_intervals | lsqsym.fit("z = c + d*x", data).confidence_intervals
    ).items()
    for name, interval in apart:
        assert fit.confidence_intervals[name] == pytest.approx(interval, rel=1e-9)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.sampled_from(["0", "1", "x", "-y", "x*y", "y^2/3"])] * 2), min_size=1, max_size=3),
    st.sampled_from([0, 1e3, 5e6]),
    st.sampled_from([1e-3, 10]),
    st.sampled_from([None, {"u": 4, "v": "1 + k"}]),
)
def test_any_linked_equations_agree_with_fractions(drawn, origin, noise, weights):
    pairs = [("x", "y"), *(pair for pair in drawn if pair != ("0", "0"))]
    names = "abcd"[: len(pairs)]
    data = survey(7, origin, (noise, noise))
    sides, rows = [], []
    for left, terms in zip("uv", zip(*pairs, strict=True), strict=True):
        used = (f"{name}*({term})" for name, term in zip(names, terms, strict=True) if term != "0")
        sides.append(f"{left} = {' + '.join(used)}")
        for x, y, value in np.transpose([data["x"], data["y"], data[left]]).tolist():
            x, y = Fraction(x), Fraction(y)
            known = {"0": 0, "1": 1, "x": x, "y": y, "-y": -y, "x*y": x * y, "y^2/3": y * y / 3}
            rows.append([*(known[term] for term in terms), Fraction(value)])
    expected = oracle(rows, weights and [4] * 7 + [1, 2, 1, 2, 1, 2, 1])
    options = {"weights": weights, "coefficients": [*names]}
    if expected is None:
        with pytest.raises(LsqError, match="cannot determine"):
            lsqsym.fit("; ".join(sides), data, **options)
        return
    fit = lsqsym.fit("; ".join(sides), data, **options)
    assert_agrees(fit, names, expected, 14 - len(names), digits=9)
    fitted = [float(sum(term * each for term, each in zip(row, expected[0], strict=False))) for row in rows]
    assert np.ravel([*fit.predict(data).values()]) == pytest.approx(fitted, abs=1e-9 * max(map(abs, fitted)))


def test_intervals_cover():
    """Over 1,000 draws, 95% is 92.6 to 97.4% within three and a half deviations."""
    draws, new = 1000, {"x": 2000.0, "y": 500.0}
    truth = {"b": 1.00001, "g": 1.00001, "gap": 0}
    hits = np.zeros(5)
    for seed in range(draws):
        apart = lsqsym.fit(SCREEN, survey(6, 0, (1, 1000), seed), report="gap = b - g")
        pooled = lsqsym.fit(HELMERT, survey(4, 0, (1, 1), seed))
        intervals = [*map(apart.bounds, truth), pooled.bounds("q"), pooled.interval(new, "confidence")["v"]]
        values = [*truth.values(), 1e-4, -50 - 0.2 + 500.005]
        hits += [np.all(low < value < high) for (low, high), value in zip(intervals, values, strict=True)]
    assert hits / draws == pytest.approx([0.95] * 5, abs=0.024)


def least_squares_in_high_precision(residuals, start):
    """By Gauss and Newton: the minimum, and its standard errors."""
    with mpmath.workdps(60):
        point = mpmath.matrix(start)
        for _ in range(12):
            slopes = mpmath.jacobian(residuals, point)
            misfit = mpmath.matrix(residuals(*point))
            inverse = (slopes.T * slopes) ** -1
            point -= inverse * slopes.T * misfit
        variance = mpmath.norm(misfit) ** 2 / (len(misfit) - len(point))
        return [*map(float, point)], [float(mpmath.sqrt(variance * inverse[k, k])) for k in range(len(point))]


def test_an_impedance_shares_its_searched_parameters():
    f = np.geomspace(1, 1e5, 15)
    z = 20 + 1000 / (1 + 1e-3j * f) + np.random.default_rng(0).normal(size=(15, 2)) @ [1, 1j]
    fit = lsqsym.fit(IMPEDANCE, {"f": f, "re": z.real, "im": z.imag})

    def residuals(series, resistance, capacity):
        pairs = zip(f.tolist(), z.tolist(), strict=True)
        misses = [each - series - resistance / (1 + 1j * (at * resistance * capacity)) for at, each in pairs]
        return [part for each in misses for part in (each.real, each.imag)]

    values, errors = least_squares_in_high_precision(residuals, [20, 1000, 1e-6])
    assert [fit.coefficients[name] for name in ("Rs", "R", "C")] == pytest.approx(values, rel=1e-9)
    assert [fit.standard_errors[name] for name in ("Rs", "R", "C")] == pytest.approx(errors, rel=1e-6)
    assert fit.predict([100.0])["im"] == pytest.approx([(values[1] / (1 + 100j * values[1] * values[2])).imag])
    assert sum(map(sum, fit.leverage.values())) == pytest.approx(3)


@pytest.mark.parametrize("origin", [0, 5_000_000])
def test_trilateration(origin):
    ranges = [(0, 0, "360.556"), (100, 0, "282.842"), (0, 100, "424.265"), (90, 120, "382.752")]
    fit = lsqsym.fit("; ".join(f"sqrt((x - {a + origin})^2 + (y - {b + origin})^2) = {d}" for a, b, d in ranges))
    values, errors = least_squares_in_high_precision(
        lambda x, y: [mpmath.hypot(x - a, y - b) - mpmath.mpf(d) for a, b, d in ranges], [300, -200]
    )
    assert [fit.coefficients[name] - origin for name in "xy"] == pytest.approx(values, abs=1e-7)
    assert [fit.standard_errors[name] for name in "xy"] == pytest.approx(errors, rel=1e-5)
    assert fit.exact is None


def test_weighings():
    fit = lsqsym.fit(WEIGHINGS)
    assert (fit.exact, fit.exact_s_r) == ({"w1": Fraction(14, 3), "w2": 6}, Fraction(2, 3))
    assert (fit.n, fit.dof, fit.r2) == (4, 2, None)
    assert fit.residuals == pytest.approx([-2 / 3, 0, -1 / 3, 1 / 3])
    assert [each["standard_error"] ** 2 for each in fit.equations] == pytest.approx([1 / 9, 1 / 9, 2 / 9, 2 / 9])
    assert "w1 = 14/3, w2 = 6; S_r = 2/3" in fit.summary()
    assert "count alike" in fit.summary()
    assert "r²" not in fit.summary()


@pytest.mark.parametrize("sigma", [[0.1, 0.1, 0.2], "0.1,0.1,0.2", ["1/10", "0.1, 0.2"], np.array([0.1, 0.1, 0.2])])
def test_a_triangle_closes(sigma):
    fit = lsqsym.fit("A = 41.5; B = 60.2; C = 78.9", subject_to="A + B + C = 180", sigma=sigma)
    assert fit.exact == {"A": Fraction("41.4"), "B": Fraction("60.1"), "C": Fraction("78.5")}
    assert fit.standard_errors["C"] == pytest.approx((0.04 - 0.04**2 / 0.06) ** 0.5)
    assert fit.chi2_p == pytest.approx(stats.chi2.sf(6, 1))


def test_bounds_and_rounded_numbers_in_observations():
    assert lsqsym.fit(WEIGHINGS, subject_to="w1 >= 5").exact == {"w1": 5, "w2": 6}
    assert lsqsym.fit(WEIGHINGS, subject_to=["w1 >= 5", "w2 >= 7"]).exact == {"w1": 5, "w2": 7}
    fit = lsqsym.fit("a = sqrt(2); a = 1.4")
    assert (fit.exact, fit.coefficients["a"]) == (None, pytest.approx((2**0.5 + 1.4) / 2, rel=1e-15))


@pytest.mark.parametrize(("bound", "sign"), [("s > 0", 1), ("s < 0", -1)])
def test_a_bound_picks_the_sign_of_a_scale(bound, sign):
    data = survey(6, 0, (1, 1))
    (_, p, q, _), s_r, _ = oracle(helmert_rows(data))
    fit = lsqsym.fit("u = a + s*cos(t)*x + s*sin(t)*y; v = b - s*sin(t)*x + s*cos(t)*y", data, subject_to=bound)
    assert [fit.coefficients["s"], fit.s_r] == pytest.approx([sign * float(p**2 + q**2) ** 0.5, float(s_r)])


def test_bounds_may_leave_only_what_is_searched():
    fit = lsqsym.fit("a = 2; b = 3; a*b = 6.3", subject_to="a > 2.2")
    assert fit.coefficients == pytest.approx({"a": 2.2, "b": (3 + 2.2 * 6.3) / (1 + 2.2**2)})
    assert fit.standard_errors == pytest.approx({"a": 0, "b": (fit.s_r / 2 / (1 + 2.2**2)) ** 0.5})


def test_observations_in_symbols_take_a_table():
    data = {"Y1": [1], "Y2": [3], "Y3": [-2]}
    fit = lsqsym.fit("Y1 = θ; Y2 = 2θ + ξ; Y3 = θ - 2ξ", data, exact=True, weights=[2, 2, 2])
    assert fit.exact == {"θ": Fraction(1 + 2 * 3 - 2, 6), "ξ": Fraction(3 + 2 * 2, 5)}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.integers(-4, 4)] * 3, st.integers(-(10**9), 10**9), st.integers(1, 9)), max_size=6),
    st.none() | st.tuples(st.integers(1, 3), st.integers(-3, 3), st.integers(-3, 3), st.integers(-9, 9)),
)
def test_any_observations_agree_with_fractions(drawn, fixed):
    drawn = [(1, 1, 1, 7, 1), (1, -1, 2, 3, 2), *(row for row in drawn if any(row[:3]))]
    text = "; ".join("({})*a + ({})*b + ({})*c = {}/1000".format(*row) for row in drawn)
    options = {"weights": [row[4] for row in drawn], "subject_to": fixed and "{}*a + {}*b + {}*c = {}".format(*fixed)}
    expected = oracle([[*row[:3], Fraction(row[3], 1000)] for row in drawn], options["weights"], fixed and [fixed])
    if expected is None:
        with pytest.raises(LsqError, match="cannot determine"):
            lsqsym.fit(text, **options)
        return
    fit = lsqsym.fit(text, **options)
    assert ([fit.exact[name] for name in "abc"], fit.exact_s_r) == expected[:2]
    assume(dof := len(drawn) - 3 + bool(fixed))
    for k, name in enumerate("abc"):
        variance = float(expected[1] / dof)
        assert fit.standard_errors[name] == pytest.approx(
            (expected[2][k, k] * variance) ** 0.5, rel=1e-8, abs=1e-14 * variance**0.5
        )


def test_a_large_network_is_exact():
    random = np.random.default_rng(0)
    pairs = [(k, k + 1) for k in range(149)] + [random.choice(150, 2, replace=False) for _ in range(300)]
    rises = [Fraction(each, 1000) for each in random.integers(-9999, 9999, len(pairs)).tolist()]
    weights = random.integers(1, 100, len(pairs)).tolist()
    text = ";".join(f"h{j}-h{k}={float(rise)}" for (j, k), rise in zip(pairs, rises, strict=True))
    fit = lsqsym.fit(text, weights=weights, subject_to="h0 = 1234.567")
    slopes = [0] * 150  # At the minimum, S_r has none along any height.
    for (j, k), rise, weight in zip(pairs, rises, weights, strict=True):
        pull = weight * (rise - fit.exact[f"h{j}"] + fit.exact[f"h{k}"])
        slopes[j] += pull
        slopes[k] -= pull
    assert not any(slopes)
    assert "1234.567" in fit.summary()


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        ("a - b = 1; b - c = 2; a - c = 3.1; d = 1; d + f = 2", None, {}, 'cannot determine a, b, c: .* "a = 0"'),
        ("a^2 + b^2 = 1; c = 1", None, {}, "cannot determine a, b:"),
        ("a = sqrt(2); a = 1.4", None, {"exact": True}, r"sqrt\(2\) is not a fraction"),
        (WEIGHINGS, None, {"sigma": [1, 2]}, "2 values for 4 equations"),
        (WEIGHINGS, None, {"sigma": [1, 2, 0, 1]}, "must be positive"),
        (WEIGHINGS, None, {"weights": "w"}, "list of numbers"),
        (WEIGHINGS, None, {"where": "x > 1"}, "take no data"),
        (WEIGHINGS, None, {"loss": "huber"}, "--loss huber must have one equation"),
        (WEIGHINGS, survey(3), {}, "take no data"),
        ("y = a + b*x", None, {}, "needs data, with x, y"),
        (HELMERT, None, {}, "needs data"),
        (HELMERT, survey(5) | {"x": [1] * 5, "y": [2] * 5}, {}, "cannot determine a, p, q, b"),
        ("u = a + b*x; v = c + b*log(k)", survey(5), {}, r"^log\(k\) is not finite .* row 1"),
        ("u = a[k] + b*x; v = c + b*y", survey(5), {}, "category"),
        ("u = a + b*lag(u, 1); v = c + b*y", survey(5), {}, "a lag must have one equation"),
        ("u = a + b*(x - mean(x)); v = c + b*y", survey(5), {}, "a mean must have one equation"),
        (HELMERT, survey(5), {"sigma": {"u": 1}}, "says nothing of v"),
        (HELMERT, survey(5), {"sigma": {"u": None, "v": 1}}, "says nothing of u"),
        (HELMERT, survey(5), {"weights": (1, 2, 3, 4, 5)}, "5 values for 2 equations.* in a list"),
        (HELMERT, survey(5), {"weights": np.ones((2, 5))}, "a dict with one for each"),
        (HELMERT, survey(5), {"weights": [1, 4]}, r"a tuple, weights=\(1, 4\)"),
        (HELMERT, survey(5), {"weights": "u=1,4"}, "unclear which equation"),
        (HELMERT, survey(5), {"weights": {"u": 1, "z": 1}}, "z is no equation's left side"),
        (HELMERT, survey(5), {"sigma": {"x": 1}}, "error bars on an input must have one equation"),
        (HELMERT, survey(5), {"sigma": "sqrt(fitted)"}, "fitted must have one equation"),
        ("u = a + b*x", survey(5), {"weights": ["u=k", "v=k"]}, "for several equations"),
        ("u = a + b + p*x; v = c + p*y", survey(5), {"subject_to": "a = b"}, "cannot determine a, b\\."),
        (HELMERT, survey(5), {"ridge": 1}, "ridge penalty must have one equation"),
        (HELMERT, survey(5), {"errors": "ar1"}, "--errors ar1 must have one equation"),
        (HELMERT, survey(5), {"errors": "robust"}, "--errors hc3 must have one equation"),
    ],
)
def test_refusals(model, data, options, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.fit(model, data, **options)


def test_other_entry_points_refuse_by_name():
    data = survey(5)
    fit = lsqsym.fit(HELMERT, data)
    for name, call in {
        "a comparison": lambda: lsqsym.compare(data, HELMERT, SCREEN),
        "an Accumulator": lambda: lsqsym.Accumulator(HELMERT).update(data),
        "an export": lambda: lsqsym.export(fit, "fit.py"),
        "solving for a variable": lambda: fit.solve({"u": 1, "y": 2}),
        "no variable to predict from": lambda: lsqsym.fit(WEIGHINGS).predict(data),
    }.items():
        with pytest.raises(LsqError, match=name):
            call()


def test_groups_windows_and_conditions():
    data = survey(8)
    odd = lsqsym.fit(HELMERT, data, where="k == 1", sigma={"u": 1, "v": 2})
    assert (odd.n, odd.dof) == (4, 4)
    group = lsqsym.fit_groups(HELMERT, data, "k", sigma={"u": 1, "v": 2}, level=0.95).row(1, named=True)
    assert (group["q"], group["n"], group["r2"]) == (odd.coefficients["q"], 4, None)
    assert (group["p_lower"], group["p_upper"]) == odd.confidence_intervals["p"]
    last = lsqsym.fit(HELMERT, {name: column[-2:] for name, column in data.items()})
    assert lsqsym.fit_rolling(HELMERT, data, 2)["q"][-1] == last.coefficients["q"]


@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        (HELMERT, survey(5), {"exact": True, "subject_to": "q <= 0", "report": "s = 2*p"}),
        (SCREEN, survey(9, 0, (1, 2)), {"sigma": {"u": "1 + k", "v": 2}, "level": 0.9}),
        ("log(u) = a + b*log(x); v = c + b*y", survey(9, 0, (1, 2)), {"where": "x > 30"}),
        (WEIGHINGS, None, {"sigma": [1, 2, 3, 4], "report": "total = w1 + w2"}),
    ],
)
def test_saved_and_pickled_fits(model, data, options, tmp_path):
    fit = lsqsym.fit(model, data, **options)
    fit.save(tmp_path / "fit.json")
    for copy in lsqsym.read_fit(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert copy.to_dict() == fit.to_dict()
        assert copy.summary() == fit.summary()
        assert copy._repr_html_() == fit._repr_html_()
        assert copy.table().equals(fit.table())
        if data:
            np.testing.assert_equal(copy.interval(data), fit.interval(data))

    saved = json.loads((tmp_path / "fit.json").read_text())
    saved["fit"]["parts"][0]["root"].pop()
    (tmp_path / "fit.json").write_text(json.dumps(saved | {"checksum": checksum(saved["fit"])}))
    with pytest.raises(LsqError, match="is damaged"):
        lsqsym.read_fit(tmp_path / "fit.json")


def test_equations_of_one_input_are_plotted_as_curves(tmp_path):
    x = np.geomspace(1, 1000, 9)
    data = {"x": x, "u": 1 + 2 * x + np.sin(x), "v": 5 - 2 * x + np.cos(x)}
    fit = lsqsym.fit("u = a + b*x; v = c - b*x", data)
    fit.save(tmp_path / "fit.json")

    def assert_shows(left, curve, points=None):
        assert curve.get_ydata() == pytest.approx(fit.predict(curve.get_xdata())[left])
        assert points is None or points.get_xydata().T.tolist() == [x.tolist(), data[left].tolist()]

    panels = system_plots.figure(fit, "x").axes
    assert [axes.get_ylabel() for axes in panels] == ["u", "residual", "v", "residual"]
    assert panels[-1].get_xscale() == "log"
    saved = system_plots.figure(lsqsym.read_fit(tmp_path / "fit.json")).axes
    overlaid = fit.plot(Figure().add_subplot()).lines
    for k, left in enumerate("uv"):
        assert_shows(left, *reversed(panels[2 * k].lines))
        assert_shows(left, *saved[k].lines)
        assert_shows(left, *overlaid[2 * k : 2 * k + 2])
    with pytest.raises(LsqError, match="Leave out --log"):
        system_plots.figure(lsqsym.fit(HELMERT, survey(5)), "x")


def test_the_commands(tmp_path):
    data, points, saved = survey(6), tmp_path / "points.csv", tmp_path / "fit.json"
    pl.DataFrame(data).write_csv(points)
    fit = lsqsym.fit(HELMERT, data, weights={"u": "1 + k", "v": 2})
    files = "--save", saved, "--residuals", tmp_path / "r.csv", "--plot", tmp_path / "r.svg", "-o", tmp_path / "r.html"
    run = command("fit", HELMERT, points, "--weights", "u=1+k", "--weights", "v=2", "--predict", points, *files)
    assert run.returncode == 0, run.stderr
    assert pl.read_csv(tmp_path / "r.csv")["v_residual"].to_list() == fit.residuals["v"].tolist()
    assert "residual of v" in (tmp_path / "r.svg").read_text()
    assert "Predictions of v" in (tmp_path / "r.html").read_text()
    predicted = json.loads(command("predict", saved, points, "--json").stdout)["predictions"]
    assert predicted["u_prediction_upper"] == fit.interval(data)["u"][1].tolist()

    found = json.loads(command("fit", "x + 2y = 3; 3x + y = 5; 2x - y = 1", "--json").stdout)
    assert (found["exact"], found["r2"]) == ({"x": "6/5", "y": "16/15"}, None)
    run = command("fit", HELMERT)
    assert (run.returncode, "needs data" in run.stderr) == (2, True)
