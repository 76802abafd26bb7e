"""A loss beside penalties, bounds, far rows and small levels, and its intervals."""

from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lsqsym

WRONG = Path(__file__).parent / "cases" / "wrong"
LINE = "y = a + b*x"
LEVELS = "y = a[g] + b*x"
LOSSES = ["huber", "bisquare"]
SEEDS = st.integers(0, 10**6)


def values(named):
    return np.array([*named.values()])


def line(seed, rows=40):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, rows)
    return {"x": x, "y": 1 + 2 * x + 0.3 * random.normal(size=rows), "g": np.arange(rows) % 4}


def panel(random, sizes, wild_share=0.0):
    g = np.repeat(np.arange(len(sizes)), sizes)
    x = random.normal(size=len(g))
    spread = np.where(random.random(len(g)) < wild_share, 15, 1)
    return {"g": g, "x": x, "y": 5 + np.sin(g) + 2 * x + spread * random.normal(size=len(g))}


def assert_is_its_own_weighted_fit(model, data, loss, **options):
    fit = lsqsym.fit(model, data, loss=loss, **options)
    again = lsqsym.fit(model, data, weights=fit.robust_weights, **options)
    assert_allclose(values(fit.coefficients), values(again.coefficients), rtol=1e-6, atol=1e-7)
    assert fit.binding == again.binding
    return fit


@pytest.mark.parametrize("loss", LOSSES)
def test_a_ridge_is_applied_once(loss):
    x, y = np.loadtxt(WRONG / "ridge_loss.csv", delimiter=",", skiprows=1).T
    fit = lsqsym.fit(LINE, {"x": x, "y": y}, loss=loss, ridge=10)
    terms = np.array([x**0, x])
    weighted = terms * fit.robust_weights
    wanted = np.linalg.solve(weighted @ terms.T + np.diag([0, 10]), weighted @ y)
    assert_allclose(values(fit.coefficients), wanted, rtol=10**-fit.digits)


@given(SEEDS, st.sampled_from(LOSSES), st.sampled_from([None, 3.0]), st.floats(1.9, 2.1))
def test_bounds_and_a_ridge_hold_under_the_final_weights(seed, loss, ridge, most):
    data = line(seed)
    data["y"][:4] += 9
    assert_is_its_own_weighted_fit(LINE, data, loss, ridge=ridge, subject_to=[f"b <= {most:.3f}", "a <= 1.1"])


def test_one_far_row_holds_neither_the_fit_nor_its_errors():
    x, y = np.loadtxt(WRONG / "far_x.csv", delimiter=",", skiprows=1).T
    fit = lsqsym.fit(LINE, WRONG / "far_x.csv", loss="bisquare")
    without = lsqsym.fit(LINE, {"x": x[:-1], "y": y[:-1]})
    assert fit.robust_weights[-1] == 0
    assert fit.n == 20
    assert fit.coefficients["b"] == pytest.approx(1.98, abs=0.01)
    assert fit.standard_errors["b"] == pytest.approx(without.standard_errors["b"], rel=0.15)


@given(SEEDS, st.sampled_from([1, 4]), st.sampled_from([0.01, 0.1, 0.3]), st.sampled_from([20, 1e4, 1e9]))
def test_a_far_cluster_is_rejected_in_any_order(seed, inputs, share, distance):
    random = np.random.default_rng(seed)
    x = random.normal(size=(inputs, 100))
    y = 1 + 2 * x.sum(axis=0) + 0.3 * random.normal(size=100)
    far = round(100 * share)
    x[0, :far] += distance
    model = "y = a + " + " + ".join(f"b{k}*x{k}" for k in range(inputs))
    data = {f"x{k}": each for k, each in enumerate(x)} | {"y": y}
    order = random.permutation(100)
    fit = lsqsym.fit(model, data, loss="bisquare")
    shuffled = lsqsym.fit(model, {name: each[order] for name, each in data.items()}, loss="bisquare")
    assert not fit.robust_weights[:far].any()
    assert fit.coefficients["b0"] == pytest.approx(2, abs=0.2)
    assert_allclose(values(shuffled.coefficients), values(fit.coefficients), atol=1e-7)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LEVELS, {}),
        ("y = a[g] + b[g]*x", {}),
        ("y = a + b*x + c*x^2", {}),
        ("y = [spline(g, [0, 3]), x]", {}),
        (LINE, {"subject_to": ["a >= 0"]}),
        (LINE, {"ridge": 0.1}),
        (LINE, {"weights": np.linspace(1, 2, 40)}),
        ("y = a + b*x^c", {}),
    ],
)
def test_far_rows_do_not_hold_any_model(model, options):
    data = line(1)
    truth = 1 + 2 * data["x"]
    data["x"][:2] = 30, 35
    fit = lsqsym.fit(model, data, loss="bisquare", **options)
    assert not fit.robust_weights[:2].any()
    assert np.abs(data["y"] - fit.residuals - truth)[2:].max() < 0.6


@given(SEEDS)
def test_sound_far_rows_stay_beside_a_wrong_one(seed):
    random = np.random.default_rng(seed)
    x = np.append(2.0 ** np.arange(14), 20_000)
    y = 1 + 2 * x + random.uniform(-1, 1, 15)
    y[-1] = 100
    fit = lsqsym.fit(LINE, {"x": x, "y": y}, loss="bisquare")
    assert fit.robust_weights[-1] == 0
    assert fit.robust_weights[-2] > 0.5
    assert fit.coefficients["b"] == pytest.approx(2, abs=1e-3)


def test_wrong_rows_in_a_decays_tail_do_not_hold_it():
    x = np.append(np.linspace(0, 5, 20), [40, 41])
    y = np.where(x < 40, 3 * np.exp(-x / 2) + np.cos(9 * x) / 50, 3)
    fit = lsqsym.fit("y = a*exp(-k*x)", {"x": x, "y": y}, loss="bisquare")
    assert_allclose(values(fit.coefficients), [3, 0.5], rtol=0.02)


def test_tiny_values_settle_where_others_do():
    data = line(0)
    usual, tiny = (lsqsym.fit(LINE, data | {"y": unit * data["y"]}, loss="bisquare") for unit in (1, 1e-170))
    assert_allclose(values(tiny.coefficients), 1e-170 * values(usual.coefficients), rtol=1e-7)


def test_a_sound_far_row_of_an_exponential_stays():
    x = np.append(np.linspace(0, 3, 20), 8)
    y = 2 * np.exp(0.7 * x) + np.cos(9 * x) / 10
    fit = lsqsym.fit("y = a*exp(b*x)", {"x": x, "y": y}, loss="bisquare")
    assert fit.robust_weights[-1] > 0.99
    assert fit.coefficients["b"] == pytest.approx(0.7, abs=2e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_levels_of_one_row_change_nothing(loss):
    data = panel(np.random.default_rng(0), [12] * 3 + [1] * 50, 0.1)
    fit = lsqsym.fit(LEVELS, data, loss=loss)
    terms = np.column_stack([np.eye(3)[data["g"][:36]], data["x"][:36]])
    norm = sm.robust.norms.HuberT() if loss == "huber" else sm.robust.norms.TukeyBiweight()
    theirs = sm.RLM(data["y"][:36], terms, norm).fit(conv="coefs", tol=1e-13, maxiter=500)
    assert_allclose([fit.coefficients["b"], fit.standard_errors["b"]], [theirs.params[-1], theirs.bse[-1]], rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_split_level_among_mostly_lone_rows():
    y = [*np.sin(np.arange(12)), 0, 90, *range(20)]
    fit = lsqsym.fit("y = a[g]", {"g": [0] * 12 + [1, 1, *range(2, 22)], "y": y}, loss="bisquare")
    assert np.flatnonzero(fit.robust_weights == 0).tolist() == [13]


def test_singletons_leave_the_error_near_that_of_least_squares():
    fit = lsqsym.fit(LEVELS, WRONG / "singletons.csv", loss="huber")
    assert fit.standard_errors["b"] == pytest.approx(0.085, rel=0.1)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("sizes", [[1] * 40 + [3] * 10, [2] * 30, [2] * 4])
def test_the_slopes_interval_covers_with_small_levels(sizes, loss):
    """In 150 trials, 89% is over three standard errors short."""
    random = np.random.default_rng(1)
    intervals = [
        lsqsym.fit(LEVELS, panel(random, sizes, 0.03), loss=loss).confidence_intervals["b"] for _ in range(150)
    ]
    assert np.mean([lower < 2 < upper for lower, upper in intervals]) > 0.89


@pytest.mark.parametrize(("readings", "kept"), [([40, 0], [0, 1]), ([0, 40], [1, 0]), ([40, -90, 40], [1, 0, 1])])
def test_a_level_whose_rows_all_lose_their_weight_goes_to_some_of_them(readings, kept):
    data = line(2)
    added = {"x": [5] * len(readings), "y": readings, "g": [9] * len(readings)}
    data = {name: np.append(column, added[name]) for name, column in data.items()}
    fit = assert_is_its_own_weighted_fit(LEVELS, data, "bisquare")
    assert_allclose(fit.robust_weights[40:], kept, atol=1e-9)


@pytest.mark.parametrize("size", [2, 3])
def test_thousands_of_small_levels_settle(size, tmp_path):
    data = panel(np.random.default_rng(0), [size] * 5000, 0.05)
    fit = assert_is_its_own_weighted_fit(LEVELS, data, "bisquare")
    assert fit.coefficients["b"] == pytest.approx(2, abs=0.05)
    fit.save(tmp_path / "fit.json")
    point = {"g": [7], "x": [1.0]}
    assert_allclose(lsqsym.read_fit(tmp_path / "fit.json").interval(point), fit.interval(point))


def test_a_swinging_scale_settles():
    """Plain rounds go to and fro for ever on a few of these."""
    random = np.random.default_rng(2)
    for _ in range(150):
        x, z = random.normal(size=(15, 2)).T
        data = {"x": x, "z": z, "y": 1 + 2 * (x + z) + random.standard_t(3, size=15)}
        fit = assert_is_its_own_weighted_fit("y = a + b*x + c*z", data, "bisquare")
        assert fit.solved.loss.scale == pytest.approx(np.median(np.abs(fit.residuals)) / 0.6744897502, rel=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("sizes", [[10, 10, 1, 1, 1, 2], [3, 3, 3, 3, 2, 1]])
def test_the_generated_module_and_its_check_agree_with_the_library(sizes, loss):
    data = panel(np.random.default_rng(3), sizes)
    data["x"][0] = 60
    data["y"][-3] += 50
    options = {"levels": {"g": [*map(str, range(6))]}, "loss": loss}
    lsqsym.generate(LEVELS, check_on=data, **options)
    ours = lsqsym.load(LEVELS, **options).fit(**data)
    library = lsqsym.fit(LEVELS, data, loss=loss)
    assert_allclose(ours.coefficients, values(library.coefficients), rtol=1e-5)
    assert_allclose(ours.standard_errors, values(library.standard_errors), rtol=1e-5)
    assert_allclose(ours.robust_weights, library.robust_weights, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("wild", [0, 8])
def test_intervals_of_a_sound_reading_cover(loss, wild):
    """Huber's deviation, which a fifth of wild rows raises by half, would cover over 99%."""
    random = np.random.default_rng(4)
    x = np.linspace(0, 10, 40)
    solved, predicted = [], []
    for _ in range(200):
        y = 1 + 2 * x + random.normal(size=40)
        y[random.choice(40, wild, replace=False)] += random.choice([-1, 1], wild) * random.uniform(8, 30, wild)
        fit = lsqsym.fit(LINE, {"x": x, "y": y}, loss=loss)
        new_x = random.uniform(1, 9, 50)
        new_y = 1 + 2 * new_x + random.normal(size=50)
        _, lower, upper = fit.solve({"y": new_y})
        solved.append((lower < new_x) & (new_x < upper))
        lower, upper = fit.interval(new_x)
        predicted.append((lower < new_y) & (new_y < upper))
    assert_allclose([np.mean(solved), np.mean(predicted)], 0.95, atol=0.015)
