"""The digits of an iteration whose root is sparse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lsqsym
from lsqsym.fitting.term_norms import measured_terms_of_any_root

LEVELS = 1200


def panel(origin=0.0):
    random = np.random.default_rng(0)
    g = np.repeat(np.arange(LEVELS), 8)
    x = random.normal(size=len(g))
    return {"g": g, "x": origin + x, "y": np.sin(g) + 2 * x + random.normal(size=len(g))}


@pytest.mark.parametrize("origin", [0, 1.7e9])
@pytest.mark.parametrize("model", ["y = a[g] + b*x", "y = a + c[g] + b*x", "y = a[g] + b[g]*x"])
def test_norms_from_a_sparse_root_are_the_terms_own(model, origin):
    data = panel(origin)
    fit = lsqsym.fit(model, data)
    squares = {"a": [len(data["x"])], "b": [data["x"] @ data["x"]], "c[g]": [8] * (LEVELS - 1)}
    squares |= {"a[g]": [8] * LEVELS, "b[g]": np.bincount(data["g"], data["x"] ** 2)}
    wanted = np.concatenate([squares[term.removesuffix("*x")] for term in model[4:].split(" + ")])
    _, norms = measured_terms_of_any_root(fit.solved.root)
    is_told = np.isfinite(norms)
    assert_allclose(norms[is_told], np.sqrt(wanted)[is_told], rtol=0.4)
    assert np.count_nonzero(~is_told) <= (2 if origin else 0)  # A constant and a far x are nearly dependent.


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"sigma": {"x": 0.01, "y": 1}}])
@pytest.mark.parametrize("model", ["y = a[g] + b*x", "y = a + c[g] + b*x"])
def test_an_iteration_takes_over_a_thousand_coefficients(model, options):
    fit = lsqsym.fit(model, panel(), **options)
    assert fit.coefficients["b"] == pytest.approx(2, abs=0.04)
    assert fit.digits > 4
