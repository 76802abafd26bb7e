"""Comparing models."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import lsqsym
from lsqsym.cli import app


def sample():
    random = np.random.default_rng(3)
    x, z = random.uniform(1, 4, (2, 50))
    return {"x": x, "z": z, "y": 1 + x + 0.5 * x**2 + 0.3 * random.normal(size=50)}


def test_against_statsmodels():
    data = sample()
    found = lsqsym.compare(data, *(f"y = [poly(x, {degree})]" for degree in (1, 2, 3)), weights="z")
    peers = [sm.WLS(data["y"], np.vander(data["x"], size), data["z"]).fit() for size in (2, 3, 4)]
    assert [entry["number"] - 1 for entry in found.models] == np.argsort([each.aic for each in peers]).tolist()
    for entry in found.models:
        truth = peers[entry["number"] - 1]
        assert_allclose([entry["aic"], entry["adjusted_r2"]], [truth.aic + 2, truth.rsquared_adj])
    assert [(test["smaller"], test["larger"]) for test in found.tests] == [(1, 2), (2, 3)]
    for test, smaller, larger in zip(found.tests, peers, peers[1:], strict=False):
        assert_allclose([test["f"], test["p"]], larger.compare_f_test(smaller)[:2])
    assert found.best["bic"] == 1 + np.argmin([each.bic for each in peers])


@pytest.mark.parametrize(
    ("smaller", "larger", "nested"),
    [
        ("y = a + b*(x - 2)^2", "y = [poly(x, 2)]", True),
        ("y = a + b*(x + z)", "y = [1, x, z]", True),
        (lsqsym.Model("y = a + 2*x", coefficients=["a"]), "y = a + b*x", True),
        ("y = a + x^2", "y = a + b*x", False),
        ("y = a + b*log(x + 20)", "y = [poly(x, 2)]", False),
        ("y = [poly(x + 1e9, 1)]", "y = [poly(x + 1e9, 2)]", True),
    ],
)
def test_nesting_is_by_what_the_models_can_make(smaller, larger, nested):
    assert len(lsqsym.compare(sample(), [larger, smaller]).tests) == nested


def test_every_model_gets_the_same_rows():
    data = sample()
    data["z"][:4] = np.nan
    found = lsqsym.compare(data, "y = a + b*x", "y = a + b*sin(w*z)", constants={"w": 2})
    assert (found.n, found.dropped) == (46, 4)
    assert_allclose(found.fits[0].aic, lsqsym.fit("y = a + b*x", {k: v[4:] for k, v in data.items()}).aic)


def test_a_known_term_does_not_change_the_yardstick():
    models = lsqsym.compare(sample(), "y = a + b*x", "y = a + c*x + 100*x", coefficients="a, b, c").models
    assert_allclose(models[0]["adjusted_r2"], models[1]["adjusted_r2"])


def test_a_perfect_fit_comes_first():
    found = lsqsym.compare({"x": [0, 1, 2, 3], "y": [0, 1, 4, 9]}, [f"y = [poly(x, {k})]" for k in (1, 3, 2)])
    assert found.best["aic"] == 3
    json.dumps(found.to_dict(), allow_nan=False)


def test_refusals():
    with pytest.raises(lsqsym.LsqError, match=r"left sides differ \(y and log\(y\)\)"):
        lsqsym.compare(sample(), "y = a + b*x", "log(y) = a + b*x")
    with pytest.raises(lsqsym.LsqError, match="at least two"):
        lsqsym.compare(sample(), "y = a + b*x")


def test_the_command():
    data = str(Path(__file__).parent.parent / "examples/quadratic.csv")
    arguments = ["compare", data, "y = a + b*x", "y = [poly(x, 2)]"]
    assert "Model 2 is best by AIC" in CliRunner().invoke(app, arguments).stdout
    found = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert found == lsqsym.compare(*arguments[1:]).to_dict()
