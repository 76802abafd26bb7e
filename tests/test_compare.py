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


def test_each_model_takes_the_options_whose_names_it_has():
    models = "y = a + b*x", "y = a*exp(b*x)", "y = [poly(x, 2)]"
    found = lsqsym.compare(sample(), models, search={"b": 1}, subject_to="a0 = 1", report=["q = 1/b", "r = q*a"])
    assert [fit.searched for fit in found.fits] == [(), ("b",), ()]
    assert [fit.free for fit in found.fits] == [2, 2, 2]
    assert [list(fit.derived) for fit in found.fits] == [["q", "r"], ["q", "r"], []]
    assert_allclose(found.fits[1].aic, lsqsym.fit(models[1], sample(), search={"b": 1}).aic)
    assert "Subject to a0 = 1" in found._repr_html_()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"search": {"w": 1}}, "has w inside its terms"),
        ({"search": {"b": 1}}, "has b inside its terms"),
        ({"constants": {"w": 1}}, "w is not a name"),
        ({"subject_to": "b = c"}, 'that "b = c" names'),
        ({"subject_to": "b != 0"}, "such as"),
        ({"report": "q = b/c"}, 'that "q = b/c" names'),
    ],
)
def test_what_no_model_takes_is_refused(options, cause):
    with pytest.raises(lsqsym.LsqError, match=cause):
        lsqsym.compare(sample(), "y = a + b*x", "y = a + c*z", **options)


def test_a_searched_model_has_no_f_test_and_does_not_lose_by_default():
    found = lsqsym.compare(sample(), "y = a", "y = a + b*x", "y = a + b*x^p", search={"p": 1.5})
    assert [(test["smaller"], test["larger"]) for test in found.tests] == [(1, 2)]
    assert (found.best["aic"], found.best["loo_rmse"]) == (3, None)


def test_a_ridge_ranks_by_the_leave_one_out_error():
    found = lsqsym.compare(sample(), "y = a + b*z", "y = a + b*z + c*x", ridge=1)
    assert ([entry["number"] for entry in found.models], found.tests) == ([2, 1], [])
    assert found.best == {"aicc": None, "aic": None, "bic": None, "adjusted_r2": None, "loo_rmse": 2}
