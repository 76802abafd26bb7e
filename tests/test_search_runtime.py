"""The parts of the search's runtime, one at a time."""

import numpy as np
import pytest

from lsqsym import LsqError, fit
from lsqsym.codegen.search import Search, load_search, model_and_search
from lsqsym.runtime.search.descent import descend
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.fit import pose_search
from lsqsym.runtime.search.gaps import gap_edges, survey_gaps, triangles_across_gaps
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.waves import draw_frequencies, sine_and_cosine

WAVE = "y = a + b*sin(w*t) + c*cos(w*t)"
DECAY = "y = a + b*exp(-k*t)"


@pytest.fixture(autouse=True)
def quietly():
    with np.errstate(all="ignore"):
        yield


def posed(text, t, y, weights=None, **wanted):
    model, search = model_and_search(text, Search.of(wanted))
    return pose_search(load_search(model, search).Model, [t, y], weights, *search.wanted)


@pytest.mark.parametrize(("rows", "noise", "by_sums"), [(50, 0.1, False), (20_000, 0.1, True), (20_000, 1e-9, False)])
def test_a_point_is_the_weighted_linear_fit(rows, noise, by_sums):
    random = np.random.default_rng(0)
    t, scale = random.uniform(0, 5, rows), random.uniform(0.5, 2, rows)
    y = 1 + np.exp(-t) + random.normal(0, noise, rows)
    problem = posed(DECAY, t, y, scale**2, k=1)
    s_r = np.linalg.lstsq(np.column_stack([scale, scale * np.exp(-t)]), scale * y)[1][0]
    point = Point(problem, problem.start)
    assert abs(point.residual - s_r**0.5) <= point.rounding <= 1e-4 * point.residual
    assert (problem.condensed(problem.start)[1] > 2e-16) == by_sums


@pytest.mark.parametrize("span", [10, 1000])
def test_draws_of_a_frequency_gather_at_the_peak_of_the_spectrum(span):
    t = np.random.default_rng(0).uniform(0, span, 3000)
    problem = posed(WAVE, t, np.sin(3.3 * t), w=(1, 5))
    drawn = draw_frequencies(Draws(problem, problem.start, np.random.default_rng(0)), 0, lambda t, y: t, 1)
    assert np.mean(np.abs(drawn - 3.3) * span < 2) > 0.05


@pytest.mark.parametrize("even", [False, True])
def test_a_wave_too_quick_for_the_first_sample_beats_a_weaker_slow_one(even):
    random, rows = np.random.default_rng(0), 600_000
    t = np.arange(rows, dtype=float) if even else random.uniform(0, rows, rows)
    y = np.sin(1e-4 * t) + 1.3 * np.sin(2.9 * t) + random.normal(0, 0.1, rows)
    assert fit(WAVE, {"t": t, "y": y}).coefficients["w"] == pytest.approx(2.9, abs=1e-7)


@pytest.mark.parametrize(
    ("term", "is_quadratic"),
    [("max(t - c, 0)", True), ("step(t - c)", True), ("max(t - c, 0)^2", True), ("sqrt(max(t - c, 0) + 1)", False)],
)
def test_many_gaps_at_once_have_the_s_r_of_each_alone(term, is_quadratic):
    random = np.random.default_rng(0)
    t = random.uniform(0, 10, 20_000)
    problem = posed(f"y = a + b*t + d*{term}", t, np.abs(t - 6) + random.normal(0, 0.1, len(t)), c=(1, 9))
    survey = survey_gaps(problem, np.array([6.0]), 0, gap_edges(problem, 0), reach=1000)
    alone = problem.triangles(survey.points)
    assert survey.heights == pytest.approx(np.abs(alone[:, -1, -1]), rel=1e-11)
    assert (triangles_across_gaps(problem, survey.points, 0) is not None) == is_quadratic


def test_a_descent_stops_at_a_bound():
    t = np.linspace(0, 5, 30)
    problem = posed(DECAY, t, np.exp(-t), k=(2, 9))
    minimum = descend(problem, np.array([5.0]))
    assert (minimum.settled, minimum.point.values[0]) == (True, 2)


def test_a_term_that_underflows_makes_no_minimum():
    """S_r falls for ever as the peak moves off and its tail becomes an exponential."""
    t = np.linspace(0, 10, 12)
    problem = posed("y = a*exp(-((t - m)/s)^2)", t, np.exp(-0.3 * t), m=-1, s=3)
    assert not descend(problem, np.array([-4400.0, 170.0])).settled


def test_a_break_outside_the_data_is_named():
    t = np.linspace(0, 10, 40)
    with pytest.raises(LsqError, match="= 0 in every row"):
        fit("y = a + b*step(t - c)", {"t": t, "y": t}, search="c=20:30")


def test_sine_and_cosine():
    angles = np.append(np.random.default_rng(0).normal(0, 100, 10_000), np.arange(9) * np.pi / 2)
    assert np.abs(np.subtract(sine_and_cosine(angles), [np.sin(angles), np.cos(angles)])).max() <= 2.0**-51
