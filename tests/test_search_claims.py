"""What a searched fit may claim: its chance against noise, its tests, and its rank among other models."""

from contextlib import suppress

import numpy as np
import pytest
from curve_oracle import CASES

import lsqsym

WAVE = "y = a + b*sin(w*t) + c*cos(w*t)"
T = np.arange(60.0)


def chances(model, series, t=T, trend=0, **options):
    random = np.random.default_rng(0)
    for _ in range(series):
        with suppress(lsqsym.LsqError):
            yield lsqsym.fit(model, {"t": t, "y": random.normal(trend * t)}, **options).f_p


@pytest.mark.parametrize(
    ("model", "series", "options"),
    [
        (WAVE, 500, {}),
        (WAVE, 400, {"search": {"w": (1, 1.5)}}),
        ("y = a + d*t + b*sin(w*t) + c*cos(w*t)", 400, {"trend": 1}),
        ("y = a + d*step(t - c)", 250, {}),
    ],
)
def test_noise_seldom_has_a_small_chance(model, series, options):
    assert 0.02 <= np.mean(np.array([*chances(model, series, **options)]) < 0.05) <= 0.07


def test_a_peak_in_noise_seldom_has_a_small_chance():
    found = np.array([*chances("y = a + h*exp(-((t - m)/s)^2)", 80)])
    assert np.mean(found < 0.05) < 0.15 < np.median(found)


def test_a_wave_in_noise_is_doubted_first_and_not_tested():
    result = lsqsym.fit(WAVE, CASES / "noise.csv")
    assert result.f_p > 0.01
    assert "may be noise" in result.notes[0]
    assert [name for name, p in result.p.items() if p is not None] == ["a"]
    assert "may be noise" in lsqsym.fit_groups(WAVE, {"g": T * 0, "t": T, "y": result.residuals}, "g")["notes"][0]


@pytest.mark.parametrize("options", [{}, {"errors": "hac"}, {"errors": "ar1"}, {"loss": "huber"}, {"sigma": "1"}])
def test_every_kind_of_error_tells_a_wave_from_noise(options):
    noise = np.random.default_rng(3).normal(size=len(T))
    real = lsqsym.fit(WAVE, {"t": T, "y": noise + 3 * np.sin(T)}, **options)
    assert real.f_p < 1e-6
    assert real.p["b"] < 1e-6
    assert lsqsym.fit(WAVE, {"t": T, "y": noise}, **options).f_p > 0.01


def test_each_searched_part_is_tested_beside_the_others():
    y = np.random.default_rng(1).normal(3 * np.sin(T))
    result = lsqsym.fit("y = b*sin(w*t) + c*cos(w*t) + d*sin(v*t) + f*cos(v*t)", {"t": T, "y": y})
    (doubted,) = result.doubted_parts
    assert result.f_p < 1e-6
    assert abs(result.coefficients[doubted.searched[0]] - 1) > 0.05
    assert sum(p is not None for p in result.p.values()) == 2


def test_only_a_parameter_that_zero_switches_off_has_a_t():
    y = np.random.default_rng(0).normal(9 * np.exp(-T / 20) + 5 * np.exp(-(((T - 30) / 4) ** 2)), 0.1)
    result = lsqsym.fit("y = a*exp(-k*t) + h*exp(-((t - m)/s)^2)", {"t": T, "y": y})
    assert {name for name, t in result.t.items() if t is not None} == {"a", "h", "k"}


def test_a_poor_curve_is_not_endorsed_however_its_rows_lie():
    t = np.random.default_rng(0).permutation(T)
    result = lsqsym.fit("y = a*exp(k*t)", {"t": t, "y": 5 + np.sin(t / 6) + t / 9})
    assert "A better minimum or another model may exist" in " ".join(result.notes)
    assert "ar1" not in result.summary()


def test_a_comparison_gives_no_credit_for_a_wave_in_noise():
    found = lsqsym.compare(CASES / "noise.csv", WAVE, "y = a", "y = 9 + a*t")
    assert [entry["number"] for entry in found.models] == [2, 1, 3]
    assert {found.best[key] for key in ("aicc", "aic", "bic", "adjusted_r2")} == {2}


def test_aicc_has_its_formula():
    result = lsqsym.fit("y = a + b*x", CASES / "line6.csv")
    assert result.aicc == pytest.approx(result.aic + 2 * 3 * 4 / (6 - 3 - 1))
    assert lsqsym.fit("y = [poly(x, 3)]", CASES / "line6.csv").aicc is None


def test_six_points_from_a_line_are_ranked_as_a_line():
    x = np.arange(6.0)
    models = [f"y = [poly(x, {degree})]" for degree in (4, 3, 2, 1)]
    random = np.random.default_rng(0)
    found = [lsqsym.compare({"x": x, "y": random.normal(x)}, *models) for _ in range(100)]
    assert sum(each.models[0]["number"] == each.best["aicc"] == 4 for each in found) >= 97
