"""Categories and splines."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracle import exact, reference
from scipy.interpolate import BSpline, make_lsq_spline
from stress import b_splines

import lsqsym
from lsqsym import LsqError
from lsqsym.codegen.sql.running import run_query


def sample(seed, rows=60):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": random.uniform(0, 10, rows), "z": random.normal(size=rows), "w": random.uniform(0.5, 2, rows)}
    )
    frame["g"] = random.permutation(np.resize(["oak", "ash", "elm"], rows))
    frame["h"] = random.permutation(np.resize([10, 9, 2, 30], rows))
    frame["y"] = np.sin(frame.x) + frame.x * (frame.g == "elm") + frame.h / 9 + random.normal(0, 0.3, rows)
    return frame


FRAME = sample(0)
FORMULAS = {
    "y = a[g]": "0 + C(g)",
    "y = a[g] + b[g]*x": "0 + C(g) + C(g):x",
    "y = a + c[g] + b*x": "C(g) + x",
    "y = a + c[g] + b*x + d[g]*x + e*z": "C(g)*x + z",
    "y = a[g] + c[h] + b[h]*x + k*z^2": "0 + C(g) + C(h) + C(h):x + I(z**2)",
    "y = a + b[h]*x": "C(h):x",
}


@given(
    st.sampled_from([*FORMULAS]),
    st.integers(0, 1000),
    st.sampled_from([None, "w"]),
    st.sampled_from(["classical", "hc3"]),
)
def test_categories_agree_with_statsmodels(model, seed, weights, errors):
    frame = sample(seed)
    fit = lsqsym.fit(model, frame, weights=weights, errors=errors)
    theirs = smf.wls(f"y ~ {FORMULAS[model]}", frame, weights=frame.w if weights else 1.0).fit()
    robust = theirs if errors == "classical" else theirs.get_robustcov_results("HC3")
    order, ours = np.argsort(theirs.params.to_numpy()), np.argsort([*fit.coefficients.values()])
    assert_allclose(np.array([*fit.coefficients.values()])[ours], theirs.params.iloc[order], rtol=1e-9, atol=1e-12)
    assert_allclose(np.array([*fit.standard_errors.values()])[ours], np.asarray(robust.bse)[order], rtol=1e-9)
    assert_allclose([fit.r2, fit.f, fit.aic], [theirs.rsquared, theirs.fvalue, theirs.aic + 2])
    assert_allclose(np.transpose(fit.interval(frame, "confidence")), robust.get_prediction().conf_int(), atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"subject_to": ["b <= 99"]}])
def test_names_and_term_tests(options):
    fit = lsqsym.fit("y = a + c[g] + d[h] + b*x", FRAME, report=["gap = c[oak] - c[elm]"], **options)
    assert [*fit.coefficients] == ["a", "c[elm]", "c[oak]", "d[9]", "d[10]", "d[30]", "b"]
    theirs = smf.ols("y ~ C(g) + C(h) + x", FRAME).fit()
    table = sm.stats.anova_lm(theirs, typ=3)[1:-1]
    assert [(each["term"], each["dof"]) for each in fit.term_tests] == [
        ("c[g]", (2, 53)),
        ("d[h]", (3, 53)),
        ("x", (1, 53)),
    ]
    assert_allclose([[each["f"], each["p"]] for each in fit.term_tests], table[["F", "PR(>F)"]])
    assert fit.derived["gap"]["standard_error"] == pytest.approx(theirs.t_test([0, -1, 1, 0, 0, 0, 0]).sd.item())
    assert lsqsym.fit("y = c[g] + d[h] + b*x", FRAME, **options).term_tests[0]["f"] == pytest.approx(table.F.iloc[0])
    exec(fit.equation, names := {name: FRAME[name].to_numpy() for name in "ghx"})
    assert_allclose(names["y"], fit.fitted, rtol=1e-9)
    assert "ash is the reference" in fit.summary()


def test_every_kind_of_column_is_the_same(tmp_path):
    FRAME.to_csv(tmp_path / "d.csv", index=False)
    FRAME.to_parquet(tmp_path / "d.parquet")
    model, kinds = "y = a[g] + c[h]", {"g": "category", "h": "category"}
    tables = [FRAME.astype(kinds), FRAME.astype({"h": float}), FRAME.to_dict("list"), tmp_path / "d.csv"]
    tables += [pl.DataFrame(FRAME.to_dict("list"), schema_overrides={"g": pl.Categorical}), tmp_path / "d.parquet"]
    for table in [*tables, {name: np.array(each.tolist()) for name, each in FRAME.items()}]:
        assert lsqsym.fit(model, table).coefficients == pytest.approx(lsqsym.fit(model, FRAME).coefficients)


def test_missing_levels(tmp_path):
    (path := tmp_path / "d.csv").write_text("g,y\nEU,1\nNA,2\n,7\nEU,3\nNone,5\nAS,\n")
    with pytest.raises(LsqError, match="is NA a missing value or a level"):
        lsqsym.fit("y = a[g]", path)
    assert lsqsym.fit("y = a[g]", path, missing="NA").coefficients == {"a[EU]": 2, "a[None]": 5}
    assert lsqsym.fit("y = a[g]", path, missing="none").levels == {"g": ("EU", "NA", "None")}


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        (["none", "10", "2"], {}, ("10", "2", "none")),
        (["none", "low", "NA"], {"missing": "none"}, ("NA", "low", "none")),
        (['"0,5"', '"1,0"', "NA"], {}, ("0.5", "1")),
        (["#1", "#2", "#3"], {}, ("#1", "#2", "#3")),
        (["AA", "Aa", "aa"], {}, ("AA", "Aa", "aa")),
        (["b", "a", "c"], {"levels": "g=b,a", "where": "g != 'c'"}, ("b", "a")),
        (["Clay", "clay", "loam"], {}, "both Clay and clay"),
        (["0.5", "0.50", "1"], {}, "both 0.5 and 0.50"),
    ],
)
def test_labels_as_people_write_them(cells, options, levels, tmp_path):
    (path := tmp_path / "d.csv").write_text("g,y\n" + "".join(f"{cell},{k}\n" for k, cell in enumerate(cells * 2)))
    if isinstance(levels, str):
        with pytest.raises(LsqError, match=levels):
            lsqsym.fit("y = a[g]", path, **options)
    else:
        fit = lsqsym.fit("y = a[g]", path, **options)
        assert (fit.levels["g"], fit.n) == (levels, 2 * len(levels))


def test_a_bound_on_every_level_and_a_ridge():
    fit = lsqsym.fit("y = a[g] + b[g]*x", FRAME, subject_to="b[g] >= 0.5")
    assert fit.binding == ["b[ash] >= 1/2", "b[oak] >= 1/2"]
    with pytest.raises(LsqError, match="Give the model one"):
        lsqsym.fit("y = a[g] + b*x", FRAME, ridge=1)


def test_each_window_places_its_own_knots():
    ordered = FRAME.sort_values("x")
    last = lsqsym.fit_rolling("y = [spline(x, 5)]", ordered, 30).row(-1, named=True)
    assert last["a2"] == pytest.approx(lsqsym.fit("y = [spline(x, 5)]", ordered[-30:]).coefficients["a2"])
    assert "breaks at" in last["notes"]


def test_many_levels_are_never_columns(tmp_path):
    random, count = np.random.default_rng(1), 100_000
    g = np.arange(3 * count) % count
    x = random.normal(size=len(g))
    y = np.cos(g) + 2 * x + random.normal(size=len(g))
    fit = lsqsym.fit("y = a[g] + b*x", {"g": g, "x": x, "y": y})
    within = [each - each.reshape(3, -1).mean(axis=0)[g] for each in (x, y)]
    slope = within[0] @ within[1] / (within[0] @ within[0])
    error = fit.residual_sd / np.linalg.norm(within[0])
    assert_allclose(fit.estimate("b"), [slope, error], rtol=1e-11)
    own = (y - slope * x)[g == 7].mean(), np.hypot(fit.residual_sd / 3**0.5, x[g == 7].mean() * error)
    assert_allclose(fit.estimate("a[7]"), own, rtol=1e-11)
    pooled = lsqsym.fit("y = a + b*x", {"x": x, "y": y})
    assert fit.term_tests[0]["f"] == pytest.approx((pooled.s_r - fit.s_r) / (count - 1) / fit.residual_sd**2)
    assert np.sum(fit.leverage) == pytest.approx(count + 1)
    assert len(fit.summary()) < 4000
    fit.save(tmp_path / "f.json")
    new = {"g": [7, 99_999], "y": 1.0}
    assert np.array_equal(lsqsym.read_fit(tmp_path / "f.json").solve(new), fit.solve(new))
    assert_allclose(fit.predict({"g": [7, 99_999], "x": fit.solve(new).value}), 1)


@given(st.integers(0, 1000), st.sampled_from([0, 1e6, 1.7e9]), st.sampled_from([1, 1e-9]))
def test_digits_are_honest(seed, offset, noise):
    frame = sample(seed, 30).assign(x=lambda each: (each.x * 64).round() / 64)
    frame = frame.assign(
        y=np.round((frame.x * (frame.g == "elm") + noise * frame.y) * 2**40) / 2**40, x=frame.x + offset
    )
    fit = lsqsym.fit("y = a[g] + b[g]*x + c*x^2", frame)
    rows = [
        [Fraction(x) ** k * (g == level) for k in (0, 1) for level in fit.levels["g"]] + [Fraction(x) ** 2]
        for x, g in zip(frame.x, frame.g, strict=True)
    ]
    design = sp.Matrix(rows)
    wanted = np.array((design.T * design).LUsolve(design.T * sp.Matrix([*map(Fraction, frame.y)])), float).ravel()
    sizes = np.array(
        [
            *(np.linalg.norm(frame.x[frame.g == g] ** k) for k in (0, 1) for g in fit.levels["g"]),
            np.linalg.norm(frame.x**2),
        ]
    )
    found = np.array([*fit.coefficients.values()])
    assert fit.digits >= 10 or noise < 1
    assert (
        np.abs(found - wanted) <= 10**-fit.digits * np.maximum(np.abs(wanted), 1e-3 * np.linalg.norm(frame.y) / sizes)
    ).all()


@given(st.integers(0, 1000), st.integers(4, 14), st.sampled_from([200, 30_000]), st.booleans(), st.booleans())
def test_splines_agree_with_scipy(seed, size, rows, weighted, in_order):
    frame = sample(seed, rows)
    ordered = frame.sort_values("x")
    fit = lsqsym.fit(f"y = [spline(x, {size})]", ordered if in_order else frame, weights="w" if weighted else None)
    breaks = np.quantile(frame.x, np.linspace(0, 1, size - 2))
    knots, roots = (
        np.r_[[breaks[0]] * 3, breaks, [breaks[-1]] * 3],
        np.sqrt(ordered.w.to_numpy() if weighted else np.ones(rows)),
    )
    theirs, new = make_lsq_spline(ordered.x, ordered.y, knots, w=roots), np.linspace(-0.2, 10.2, 5000)
    assert_allclose(fit.knots["x"], breaks)
    assert_allclose([*fit.coefficients.values()], theirs.c, rtol=1e-10, atol=1e-11)
    assert_allclose(
        [fit.predict(new), fit.derivative(new), fit.derivative(new, order=2)],
        [theirs(new, k) for k in range(3)],
        atol=1e-8,
    )
    ols = sm.WLS(ordered.y, BSpline.design_matrix(ordered.x, knots, 3).toarray(), roots**2).fit()
    band = ols.get_prediction(BSpline.design_matrix(new, knots, 3, extrapolate=True).toarray()).conf_int()
    assert_allclose(np.transpose(fit.interval(new, "confidence")), band, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "others"),
    [
        ("y = [spline(x, [0, 2, 5, 10]), z]", "z"),
        ("y = [1, spline(x, [0, 2, 5, 10]), z]", "z"),
        ("y = spline(x, [0, 2, 5, 10]) + c[g] + b*z", "C(g) + z"),
        ("y = spline(x, [0, 2, 5, 10]) + spline(w, 4)", "w + I(w**2) + I(w**3)"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"ridge": 0}])
def test_a_spline_beside_other_terms(model, others, options):
    fit = lsqsym.fit(model, FRAME, **options)
    theirs = smf.ols(f"y ~ bs(x, knots=[2, 5], lower_bound=0, upper_bound=10) + {others}", FRAME).fit()
    assert_allclose(fit.fitted, theirs.fittedvalues, atol=1e-10)
    assert fit.term_tests[0]["f"] == pytest.approx(
        theirs.f_test(np.eye(len(theirs.params))[[name.startswith("bs") for name in theirs.params.index]]).fvalue
    )
    exec(fit.equation, names := {name: FRAME[name].to_numpy() for name in "gxzw"})
    assert_allclose(names["y"], fit.fitted, atol=1e-9)


@pytest.mark.parametrize("suffix", [".py", ".h", ".js", ".sql"])
def test_a_spline_of_epoch_seconds_exports(suffix):
    fit = lsqsym.fit("y = [spline(t, 40)]", {"t": 1.7e9 + np.arange(500.0), "y": np.sin(np.arange(500) / 30)})
    assert "polynomial of each piece" in lsqsym.export(
        fit, f"curve{suffix}"
    )  # The export runs its code against the fit.


@pytest.mark.parametrize("suffix", [".py", ".h", ".js", ".sql"])
def test_an_export_takes_the_labels(suffix):
    frame = FRAME.assign(g=FRAME.g.replace("oak", 'it\'s "o" */ \\'))
    fit = lsqsym.fit("y = a[g] + c[h] + b*x", frame)
    source = lsqsym.export(fit, f"curve{suffix}")  # It has been run on the labels.
    if suffix == ".py":
        exec(source, names := {})
        assert_allclose(names["curve"](frame.g, frame.h, frame.x), fit.fitted)
        with pytest.raises(ValueError, match="is not a level of h"):
            names["curve"]("elm", 0, 1)
    if suffix == ".sql":
        found = run_query(source, "data", {"g": np.array(["elm", "fir"]), "h": 9, "x": 1})
        assert [row[-1] for row in found] == [pytest.approx(fit.predict({"g": "elm", "h": 9, "x": 1})[0]), None]


def test_solving_comparing_groups_and_accumulators():
    rising = lsqsym.fit("y = [spline(x, 8)]", FRAME.assign(y=FRAME.x + np.sin(FRAME.x) / 2 + FRAME.z / 99))
    assert_allclose(rising.solve({"y": rising.predict([2, 7])}).value, [2, 7])
    ranking = lsqsym.compare(FRAME, "y = a + b*h", "y = a[h]", "y = a[h] + spline(x, 6)")
    theirs = smf.ols("y ~ C(h)", FRAME).fit().compare_f_test(smf.ols("y ~ h", FRAME).fit())
    assert ranking.tests[0]["f"] == pytest.approx(theirs[0])
    assert len(ranking.tests) == 2
    model = "y = a[g] + spline(x, [0, 5, 10])"
    whole, total = lsqsym.fit(model, FRAME), lsqsym.Accumulator(model, levels={"g": ["ash", "elm", "oak"]})
    for _, chunk in FRAME.groupby("g"):
        total.update(chunk)
    assert total.result().standard_errors == pytest.approx(whole.standard_errors)
    assert_allclose(total.result().predict(FRAME), whole.fitted)
    table = lsqsym.fit_groups("y = a[g] + b*x", FRAME, "h")
    assert table["a[elm]"][0] == pytest.approx(lsqsym.fit("y = a[g] + b*x", FRAME[FRAME.h == 2]).coefficients["a[elm]"])


def test_a_shared_rate():
    y = np.where(FRAME.g == "elm", 5, 2) * np.exp(-0.3 * FRAME.x)
    fit = lsqsym.fit("y = a[g]*exp(-k*x)", FRAME.assign(y=y))
    assert fit.coefficients == pytest.approx({"a[ash]": 2, "a[elm]": 5, "a[oak]": 2, "k": 0.3})


@pytest.mark.parametrize(
    ("model", "changes", "cause"),
    [
        ("y = a + b*g", {}, r"write c\[g\]"),
        ("y = a + b*h", {"h": FRAME.h.astype("category")}, r"write c\[h\]"),
        ("y = a[site]", {}, "no column site"),
        ("y = a*exp(k[g]*x) + spline(x, 5)", {}, "can have no other category and no spline"),
        ("y = a[h] + b*h", {}, "cannot also use as a number"),
        ("y = a[g] + b[g]*x", {"x": np.where(FRAME.g == "elm", 0.1, FRAME.x)}, r"cannot determine b\[elm\]"),
        ("y = a[g] + b*x", {"x": 0.1 * (FRAME.g == "elm")}, "cannot determine b"),
        ("y = a[g] + b*log(z)", {}, r"log\(z\) is not finite at row"),
        ("y = [spline(x, 3)]", {}, "from 4 to 200"),
        ("y = [spline(x, [2, 5])]", {}, "with both ends"),
        ("y = [spline(x, [0, 5, 2])]", {}, "must increase"),
        ("y = [spline(x, [0, 10, 11, 12])]", {}, "too few rows lie between"),
        ("y = [spline(h, 6)]", {}, "there are 4"),
    ],
)
def test_refusals(model, changes, cause):
    with pytest.raises(LsqError, match=cause):
        lsqsym.fit(model, FRAME.assign(**changes))


def test_an_unseen_level_is_refused_by_name():
    with pytest.raises(LsqError, match=r"Elm is not a level of g\. Did you mean elm"):
        lsqsym.fit("y = a[g]", FRAME).predict(["oak", "Elm"])


def test_a_plot_by_level():
    axes = lsqsym.fit("y = a[g] + b[g]*x", FRAME).plot(Figure().add_subplot())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["ash", "elm", "oak"]
    means = lsqsym.fit("y = a[h]", FRAME).plot(Figure().add_subplot())
    assert [text.get_text() for text in means.get_xticklabels()] == ["2", "9", "10", "30"]


@pytest.mark.parametrize("labels", [["0.5", "0.50", "1"], ["0.5", "0.50", "control"], ["Clay", "clay", "7"]])
def test_two_spellings_are_queried_whatever_stands_beside_them(labels):
    with pytest.raises(lsqsym.LsqError, match=f"has both {labels[0]} and {labels[1]}"):
        lsqsym.fit("y = a[g]", {"g": labels * 2, "y": [1, 2, 3, 2, 4, 5]})


@pytest.mark.parametrize("model", ["y = a[g]", "y = a[g] + b*x"])
def test_a_plot_by_level_takes_a_logarithmic_axis(model):
    from matplotlib.figure import Figure

    fit = lsqsym.fit(model, {"g": ["A", "B"] * 3, "x": [1, 2, 3, 4, 5, 6], "y": [10, 20, 13, 22, 14, 25]})
    assert fit.plot(Figure().add_subplot(), log="y").get_yscale() == "log"
    assert fit.plot(Figure().add_subplot()).get_yscale() == "linear"


@pytest.mark.parametrize("model", ["y = [spline(x, 5)]", "y = [spline(x, [0, 5, 10])]", "y = c[h] + b*x"])
def test_rows_whose_weights_are_all_zero_are_too_few(model):
    with pytest.raises(LsqError, match="Too few rows"):
        lsqsym.fit(model, FRAME.assign(w=0.0), weights="w")
    twice = pd.concat([FRAME.assign(part=0, w=1.0), FRAME.assign(part=1, w=0.0)], ignore_index=True)
    assert lsqsym.fit_groups(model, twice, "part", weights="w")["status"].to_list() == ["ok", "too few rows"]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("model", ["y = [spline(1/x, [0, 1/4, 1])]", "y = a + b/x"])
def test_a_row_of_zero_weight_may_lie_outside_the_domain(model, exact):
    frame = pd.DataFrame({"x": np.arange(12.0), "y": np.arange(12.0) % 5, "w": [0.0] + [1.0] * 11})
    fit, without = (lsqsym.fit(model, rows, weights="w", exact=exact) for rows in (frame, frame[1:]))
    assert (fit.coefficients, fit.exact) == (pytest.approx(without.coefficients), without.exact)
    assert_allclose(fit.residuals, [np.nan, *without.residuals], atol=1e-12)
    frame.loc[5, "x"] = 0
    with pytest.raises(LsqError, match=r"not finite.*index 5"):
        lsqsym.fit(model, frame, weights="w", exact=exact)


def test_a_spline_whose_rows_crowd_one_end_of_a_piece():
    x, y = np.r_[1:20, 1e5], np.sin(np.arange(20.0))
    fit = lsqsym.fit("y = [spline(x, 8)]", {"x": x, "y": y})
    truth = reference(b_splines(exact(x), exact(fit.knots["x"])), exact(y))
    assert fit.s_r == pytest.approx(float(truth.s_r), rel=1e-4)
    assert fit.digits <= truth.digits(list(fit.coefficients.values()))
