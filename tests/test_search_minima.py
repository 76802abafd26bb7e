"""Which minimum a search ends in: inside open ranges, among equal solutions, and where S_r has many."""

import numpy as np
import pytest

from lsqsym import fit
from lsqsym.codegen import Options
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.search import Search, generate_search, load_search, model_and_search

INF = np.inf
X = np.linspace(0, 10, 80)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))
WAVE = "y = a + b*sin(w*x) + c*cos(w*x)"
PERIOD = "y = a + b*sin(2*pi*x/T) + c*cos(2*pi*x/T)"


def module_of(text):
    return load_search(*model_and_search(text, None))


@pytest.mark.parametrize(
    ("text", "curve", "name", "ends", "value"),
    [
        ("y = a + b*exp(-x/tau)", np.exp(-X / 2), "tau", (0, INF), 2),
        ("y = a + b*exp(-x/tau)", np.exp(X / 4), "tau", (-INF, 0), -4),
        ("y = a*x/(K + x)", 5 * X / (2 + X), "K", (0, INF), 2),
        (WAVE, np.sin(3 * X), "w", (0, INF), 3),
        (WAVE, np.sin(3 * X), "w", (1, INF), 3),
        (WAVE, np.sin(3 * X), "w", (-INF, 0), -3),
        (WAVE, np.sin(3 * X), "w", (-INF, 1), -3),
        (WAVE, np.sin(40 * X), "w", (30, INF), 40),
        (PERIOD, np.sin(np.pi * X), "T", (0, INF), 2),
        (PERIOD, np.sin(np.pi * X), "T", (1, INF), 2),
        (PERIOD, np.sin(np.pi * X), "T", (0, 5), 2),
        ("y = a + b*max(x - c, 0)", np.maximum(X - 6, 0), "c", (2, INF), 6),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), "c", (-INF, 8), 6),
    ],
)
def test_a_range_may_be_open_at_one_end(text, curve, name, ends, value):
    found = module_of(text).fit(X, curve + NOISE, **{name: ends})
    assert found.coefficients[-1] == pytest.approx(value, rel=0.03)
    assert not any("edge" in note for note in found.notes)


@pytest.mark.parametrize(
    ("text", "curve", "ends"),
    [
        ("y = a + b*exp(-x/c)", np.exp(-X / 2), (3, INF)),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), (7, INF)),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), (-INF, 5)),
    ],
)
def test_the_one_end_of_an_open_range_gets_its_note(text, curve, ends):
    assert "edge of its range" in module_of(text).fit(X, curve + NOISE, c=ends).notes[0]


@pytest.mark.parametrize("ends", [(0.0, INF), (-INF, 1.0), (-INF, 0.0)])
def test_a_module_has_an_open_range_for_its_default(ends):
    model, _ = model_and_search("y = a + b*exp(k*x)", None)
    module = imported(generate_search(model, Search(("k",), (ends,)), Options()).source)
    rate = 0.3 if ends[1] > 0 else -0.3
    assert module.fit(X, np.exp(rate * X)).coefficients[-1] == pytest.approx(rate)
