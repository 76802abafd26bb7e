"""Weights and error bars as formulas, and rows that are picked by a condition."""

import csv

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import lsqsym
from lsqsym import LsqError

RANDOM = np.random.default_rng(4)
X = np.repeat(np.arange(1.0, 9), 3)
FRAME = pd.DataFrame({"x": X, "y": np.exp(1 + X / 3 + RANDOM.normal(0, 0.05, 24)), "s": RANDOM.uniform(0.2, 1, 24)})
FRAME = FRAME.assign(site=["north", "south", ""] * 8, flag=[0, 0, 0, 1, 0, np.nan] * 4)
FRAME["day"] = np.datetime64("2024-03-01T06") + np.arange(24) * np.timedelta64(12, "h")
LINE, LOGS = "y = a + b*x", "ln(y) = a + b*x"


def numbers(fit):
    return [*fit.coefficients.values(), *fit.standard_errors.values()]


@pytest.mark.parametrize(
    ("sigma", "bars"),
    [
        ({"y": "s"}, FRAME.s / FRAME.y),
        ("Y = s", FRAME.s / FRAME.y),
        ({"y": FRAME.s.to_numpy()}, FRAME.s / FRAME.y),
        ("y=0.05*y", 0.05 + 0 * X),
        ({"y": 0.5}, 0.5 / FRAME.y),
        ({"log(y)": "s"}, FRAME.s),
        (["ln(y)=s/x"], FRAME.s / X),
    ],
)
def test_error_bars_are_propagated(sigma, bars):
    theirs = sm.WLS(np.log(FRAME.y), sm.add_constant(X), bars**-2.0).fit(cov_type="fixed scale")
    assert_allclose(numbers(lsqsym.fit(LOGS, FRAME, sigma=sigma)), [*theirs.params, *theirs.bse])


def test_bars_of_two_variables_add_in_squares():
    fit = lsqsym.fit("y/s = a + b*x", FRAME, sigma={"y": 0.1, "s": "s/100"})
    bars = np.hypot(0.1 / FRAME.s, FRAME.y / FRAME.s / 100)
    assert_allclose(numbers(fit), numbers(lsqsym.fit("y/s = a + b*x", FRAME, sigma={"y/s": bars})))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sigma": "s"}, r'--sigma "y=s".*--sigma "log\(y\)=s"'),
        ({"sigma": FRAME.s}, "say what the error bars belong to"),
        ({"sigma": {"z": "s"}}, "neither the left side nor"),
        ({"sigma": ["y=s", "ln(y)=s"]}, "given twice"),
        ({"sigma": "y=s - 0.5*x"}, "must be positive.*row 4"),
        ({"weights": "1/q^2"}, "no column q"),
        ({"where": "flag"}, "is a comparison"),
        ({"where": "site == north"}, "put it in quotes"),
        ({"where": "site > 'a'"}, "Compare text by"),
        ({"where": "day > 3"}, "only with a date"),
        ({"where": "x > 2024-03-04"}, "holds no dates"),
        ({"where": "day > 3/4/2024"}, "as in 2024-03-04"),
        ({"where": "x > 100"}, "left out 24 more"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(LsqError, match=cause):
        lsqsym.fit(LOGS, FRAME, **options)


def test_a_header_is_never_read_as_a_formula():
    odd = FRAME.assign(**{"1/x": FRAME.s, "k=1": FRAME.s})
    assert lsqsym.fit(LINE, odd, weights="1/x").s_r == lsqsym.fit(LINE, odd, weights="s").s_r
    assert lsqsym.fit(LINE, odd, sigma="k=1").s_r == lsqsym.fit(LINE, odd, sigma="s").s_r


def test_a_new_point_has_its_own_weight():
    theirs = sm.WLS(FRAME.y, sm.add_constant(X), X**-2).fit().get_prediction([[1, 7]], weights=7.0**-2)
    assert_allclose(np.ravel(lsqsym.fit(LINE, FRAME, weights="1/x^2").interval(7)), theirs.conf_int(obs=True)[0])
    by_column = lsqsym.fit(LINE, FRAME.assign(w=X**-2), weights="w")
    assert_allclose(np.ravel(by_column.interval({"x": 7, "w": 1 / 49})), theirs.conf_int(obs=True)[0])
    for ask in (lambda: by_column.interval(7)), (lambda: by_column.solve({"y": 20})):
        with pytest.raises(LsqError, match=r"own weight\. Give the new points a column w"):
            ask()


def test_noise_that_depends_on_the_reading_is_taken_at_the_fitted_value():
    fit = lsqsym.fit(LINE, FRAME, weights="1/y^2")
    assert_allclose(fit.interval(7), fit.interval(7, weights=fit.predict(7) ** -2))
    logs = lsqsym.fit(LOGS, FRAME, sigma={"y": "s"})
    assert_allclose(logs.interval({"x": 7, "s": 2}), logs.interval(7, sigma={"ln(y)": 2 / np.exp(logs.predict(7))}))


@pytest.mark.parametrize(
    ("where", "picked"),
    [
        ("flag == 0", FRAME.flag == 0),
        ("flag != 1", FRAME.flag != 1),
        ("flag = 0 and 2 <= x < 7", (FRAME.flag == 0) & (X >= 2) & (X < 7)),
        ("site == 'north' or not (x^2 > 10 | site != \"\")", (FRAME.site == "north") | ((X < 4) & (FRAME.site == ""))),
        ("(x - 1)*2 > s + 3", FRAME.s + 3 < (X - 1) * 2),
        ("2024-03-03 <= day <= '2024-03-08'", (FRAME.day >= "2024-03-03") & (FRAME.day < "2024-03-09")),
    ],
)
def test_where_is_the_fit_of_the_picked_rows(where, picked, tmp_path, monkeypatch):
    FRAME.to_csv(path := tmp_path / "d.csv", index=False)
    alone, total = lsqsym.fit(LINE, FRAME[picked]), lsqsym.Accumulator(LINE, where=where)
    total.update(FRAME[:5])
    total.update(FRAME[5:])
    fits = [lsqsym.fit(LINE, data, where=where) for data in (FRAME, path, dd.from_pandas(FRAME, npartitions=3))]
    fits += [lsqsym.fit(LINE, path, where=where, exact=True), lsqsym.compare(path, LINE, "y = a", where=where).fits[0]]
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    for fit in [*fits, lsqsym.fit(LINE, path, where=where), total.result()]:
        assert_allclose(numbers(fit), numbers(alone))
        assert (fit.n, fit.dropped, fit.skipped) == (picked.sum(), 0, {"where": (~picked).sum()})
    assert_allclose(fits[1].residuals[picked], alone.residuals)
    assert f"left out {(~picked).sum()} more" in " ".join(fits[0].summary().split())


def test_tables_of_fits_see_only_the_picked_rows():
    picked, where = FRAME[(FRAME.site != "") & (X > 1)], "site != '' and x > 1"
    for options in {}, {"level": 0.9}:
        assert lsqsym.fit_groups(LINE, FRAME, "site", where=where, **options).equals(
            lsqsym.fit_groups(LINE, picked, "site", **options)
        )
        assert lsqsym.fit_rolling(LINE, FRAME, 5, where=where, **options).equals(
            lsqsym.fit_rolling(LINE, picked, 5, **options)
        )


def test_influence_and_lack_of_fit_are_statsmodels():
    fit, theirs = lsqsym.fit(LINE, FRAME, weights="s"), smf.wls("y ~ x", FRAME, weights=FRAME.s).fit()
    influence = sm.OLS(theirs.model.wendog, theirs.model.wexog).fit().get_influence()
    assert_allclose(fit.studentised_residuals, influence.resid_studentized_external)
    assert_allclose(fit.cooks_distance, influence.cooks_distance[0])
    f, p, dof = smf.wls("y ~ C(x)", FRAME, weights=FRAME.s).fit().compare_f_test(theirs)
    assert fit.lack_of_fit == {"f": pytest.approx(f), "dof": (dof, 16), "p": pytest.approx(p)}
    assert lsqsym.fit("y = a + b*s", FRAME).lack_of_fit is None


def test_residuals_keep_the_rows_own_columns(command, tmp_path):
    text = "Run 4\nid,x,y,ok\n01,1,1.0,y\n02,2,2.2,y\n\n03,3,,y\n04,4,3.9,y\n05,5,50,n\n06,6,6.1,y\n"
    done = command("fit", LINE, "-", "--where", "ok == 'y'", "--residuals", "r.csv", input=text)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [row["id"] for row in rows] == ["01", "02", "03", "04", "05", "06"]
    assert [bool(row["cooks_distance"]) for row in rows] == [True, True, False, True, False, True]
    assert float(rows[5]["residual"]) == pytest.approx(6.1 - float(rows[5]["fitted"]))
