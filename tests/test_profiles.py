"""Intervals of searched fits, from the profile of S_r."""

import pickle

import numpy as np
import pytest
from curve_oracle import CASES, profile_interval
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym

DECAY = "y = c + a*exp(-k*x)"


def decay(seed, n=9, noise=0.2):
    x = np.linspace(0, 5, n)
    return {"x": x, "y": np.random.default_rng(seed).normal(1 + 5 * np.exp(-0.7 * x), noise)}


def decay_residuals(data, root_weights=1):
    return lambda p: (p[0] + p[1] * np.exp(-p[2] * data["x"]) - data["y"]) * root_weights


def test_a_rate_has_the_interval_of_its_profile():
    result = lsqsym.fit("y = A*(1 - exp(-k*t))", CASES / "saturating.csv")
    assert result.confidence_intervals["k"] == pytest.approx((0.1809028, 0.5629917), rel=1e-4)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.95, 0.99]), st.sampled_from([None, "weights", "sigma"]))
def test_every_unknown_agrees_with_scipy(seed, level, weighting):
    data = decay(seed)
    bars = 0.1 + data["x"] / 20
    options = {None: {}, "weights": {"weights": bars**-2}, "sigma": {"sigma": bars}}[weighting]
    result = lsqsym.fit(DECAY, data, level=level, **options)
    residuals = decay_residuals(data, 1 / bars if weighting else 1)
    for place, name in enumerate("cak"):
        wanted = profile_interval(residuals, [1, 5, 0.7], place, level, absolute=weighting == "sigma")
        assert result.bounds(name) == pytest.approx(wanted, abs=1e-3 * result.standard_errors[name])


def test_a_derived_quantity_has_the_interval_that_it_would_as_a_parameter():
    data = decay(1)
    result = lsqsym.fit(DECAY, data, report=["start = c + a", "slope = a*k", "half = log(2)/k"])
    for name, model in {
        "start": "y = c + (start - c)*exp(-k*x)",
        "slope": "y = c + slope/k*exp(-k*x)",
        "half": "y = c + a*2^(-x/half)",
    }.items():
        assert result.bounds(name) == pytest.approx(lsqsym.fit(model, data).bounds(name), rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_data_that_does_not_level_off_leaves_an_end_open(seed):
    x = np.linspace(0.5, 4, 6)
    y = np.random.default_rng(seed).normal(10 * x / (10 + x), 0.3)
    result = lsqsym.fit("y = V*x/(K + x)", {"x": x, "y": y})
    for place, name in enumerate("VK"):
        with np.errstate(all="ignore"):
            wanted = profile_interval(lambda p: p[0] * x / (p[1] + x) - y, [*result.coefficients.values()], place)
        assert result.bounds(name) == pytest.approx(wanted, rel=1e-2)


def test_an_interval_stops_at_a_bound_or_a_range():
    data = decay(2)
    low, high = lsqsym.fit(DECAY, data).bounds("k")
    inside = (low + 9 * high) / 10
    for options in {"subject_to": f"k <= {inside}"}, {"search": {"k": (0.01, inside)}}:
        assert lsqsym.fit(DECAY, data, **options).bounds("k") == pytest.approx((low, inside), rel=1e-4)


def test_an_equality_holds_along_the_profile():
    data = decay(3)
    held = lsqsym.fit(DECAY, data, subject_to="c + a = 6")
    written = lsqsym.fit("y = c + (6 - c)*exp(-k*x)", data)
    for name in "ck":
        assert held.bounds(name) == pytest.approx(written.bounds(name), rel=1e-4)


def test_intervals_hold_the_truth_in_small_samples():
    x = np.array([1, 2, 3, 4, 5, 7.0])
    random = np.random.default_rng(0)
    samples = (random.normal(20 * (1 - np.exp(-0.4 * x)), 1.5) for _ in range(400))
    intervals = np.array([lsqsym.fit("y = A*(1 - exp(-k*x))", {"x": x, "y": y}).bounds("k") for y in samples])
    assert 0.93 <= np.mean((intervals[:, 0] < 0.4) & (intervals[:, 1] > 0.4)) <= 0.975


def test_long_data_takes_the_standard_errors_where_they_agree():
    data = decay(4, n=50_000)
    result = lsqsym.fit(DECAY, data)
    assert result.profiled_bounds("k") is None
    wanted = profile_interval(decay_residuals(data), [1, 5, 0.7], 2)
    assert result.bounds("k") == pytest.approx(wanted, abs=0.02 * result.standard_errors["k"])


def test_long_data_is_profiled_where_a_feature_is_weak():
    data = decay(4, n=5000, noise=20)
    result = lsqsym.fit(DECAY, data)
    assert result.bounds("k") == pytest.approx(profile_interval(decay_residuals(data), [1, 5, 0.7], 2), rel=1e-3)


def test_an_exact_curve_has_intervals_of_no_width():
    assert lsqsym.fit(DECAY, decay(0, noise=0)).bounds("k") == pytest.approx((0.7, 0.7), rel=1e-12)


@pytest.mark.parametrize("options", [{"errors": "hc3"}, {"loss": "huber"}, {"sigma": {"x": "0.01", "y": "0.2"}}])
def test_errors_that_do_not_come_from_s_r_keep_even_intervals(options):
    result = lsqsym.fit(DECAY, decay(5), **options)
    assert not result.is_profiled
    assert np.mean(result.bounds("k")) == pytest.approx(result.coefficients["k"])


def test_error_bars_do_not_hide_ar1_errors_from_the_intervals():
    result = lsqsym.fit(DECAY, decay(5, n=60), sigma="0.2", errors="ar1")
    reach = result.reach() * result.standard_errors["k"]
    assert not result.is_profiled
    assert result.bounds("k") == pytest.approx(result.coefficients["k"] + np.array([-reach, reach]))


def test_several_equations_are_profiled_together():
    first, second = decay(6), decay(7)
    x, u, v = first["x"], first["y"], second["y"]
    result = lsqsym.fit("u = c + a*exp(-k*x); v = c + b*exp(-k*x)", {"x": x, "u": u, "v": v})

    def residuals(p):
        return np.append(p[0] + p[1] * np.exp(-p[3] * x) - u, p[0] + p[2] * np.exp(-p[3] * x) - v)

    assert result.bounds("k") == pytest.approx(profile_interval(residuals, [1, 5, 5, 0.7], 3), rel=1e-4)


@pytest.mark.parametrize("model", [DECAY, "y = V*x/(K + x)", "y = c + a*exp(-k*x); z = b*exp(-k*x)"])
def test_a_saved_or_pickled_fit_keeps_its_intervals(model, tmp_path):
    data = decay(8)
    data["z"] = data["y"][::-1] / 9 + 4 * np.exp(-data["x"])
    result = lsqsym.fit(model, data, report="twice = 2*k" if "k" in model else ())
    result.save(tmp_path / "fit.json")
    for copy in lsqsym.read_fit(tmp_path / "fit.json"), pickle.loads(pickle.dumps(result)):
        assert copy.confidence_intervals == result.confidence_intervals
        assert copy.to_dict() == result.to_dict()


@pytest.mark.parametrize("seed", range(6))
def test_an_offset_only_moves_an_interval(seed):
    x = np.linspace(0, 20, 30)
    y = np.random.default_rng(seed).normal(1 + 2 * np.exp(-(((x - 8) / 2) ** 2)), 0.3)
    peak = "y = a + h*exp(-((x - m)/s)^2)"
    near = lsqsym.fit(peak, {"x": x, "y": y})
    for name, far in {"m": {"x": x + 1e9, "y": y}, "a": {"x": x, "y": y + 1e8}}.items():
        moved = np.subtract(lsqsym.fit(peak, far).bounds(name), 1e9 if name == "m" else 1e8)
        assert moved == pytest.approx(near.bounds(name), abs=1e-2 * near.standard_errors[name])


@pytest.mark.parametrize(("origin", "seed"), [(30, 3), (100, 0), (100, 3), (300, 0)])
def test_a_factor_that_is_uncertain_by_powers_of_ten_keeps_its_sign(origin, seed):
    x = np.linspace(0.5, 10, 10)
    data = {"x": x + origin, "y": np.random.default_rng(seed).normal(1 + 5 * np.exp(-0.4 * x), 0.2)}
    wanted = lsqsym.fit("y = c + exp(L - k*x)", data).bounds("L")
    assert np.log(lsqsym.fit(DECAY, data).bounds("a")) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("edge", [0.3, 0.6])
def test_an_estimate_at_the_edge_of_its_range_is_an_end_of_its_interval(edge):
    result = lsqsym.fit(DECAY, decay(1), search={"k": (0.01, edge)}, report="half = log(2)/k")
    assert result.bounds("k")[1] == pytest.approx(edge)
    assert result.bounds("half")[0] == pytest.approx(np.log(2) / edge)
