"""Lags and means, against rows that are paired by plain loops and solved in fractions."""

import json
import pickle
import re
from fractions import Fraction

import bridge
import numpy as np
import polars as pl
import pytest
import sympy as sp
from hypothesis import given, seed, settings
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError
from lsqsym.api.code import generated
from lsqsym.codegen.generate import load
from lsqsym.fitting import fit as fitting
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.tables import open_table

pytestmark = pytest.mark.filterwarnings("ignore:The model is read as")

NAN = float("nan")
AR = "y = a + b*lag(y, 1)"
CENTRED = "y = a + b*(x - mean(x))"
Y = [8, 5, 4, 2, 2, 7, 1, 6, 3, 9, 4, 5]
X = [1, 2, 4, 3, 7, 5, 9, 6, 8, 12, 10, 11]
W = [1, 2, 0, 1, 3, 1, 2, 1, 1, 2, 1, 4]
SORTED = {"firm": [*"AAAABBBBCCCC"], "t": [1, 2, 3, 4] * 3, "x": X, "y": Y, "w": W}
BY_DATE = {name: [column[k] for start in range(4) for k in range(start, 12, 4)] for name, column in SORTED.items()}
WITHIN_FIRMS = [(k - 1, k) for k in range(12) if k % 4]


def solved(design, response, weights=None):
    matrix = sp.Matrix([[sp.Rational(str(each)) for each in row] for row in design])
    weighted = matrix.T * sp.diag(*(weights or [1] * matrix.rows))
    return [*map(Fraction, (weighted * matrix).solve(weighted * sp.Matrix([sp.Rational(str(y)) for y in response])))]


def line_through(pairs, values=Y):
    """Each pair is the place of an earlier row and of a later one."""
    return solved([[1, values[earlier]] for earlier, _ in pairs], [values[later] for _, later in pairs])


def close(found, wanted):
    return [*found] == pytest.approx([*map(float, wanted)], rel=1e-11, abs=1e-12, nan_ok=True)


def coefficients(result):
    return result.coefficients.values()


def csv(path, columns):
    pl.DataFrame(columns, strict=False).write_csv(path)
    return str(path)


def test_the_homework_case():
    result = lsqsym.fit("y = phi*y_{t-1}", {"t": [1, 2, 3, 4, 5], "y": [8, 5, 4, 2, 2]}, exact=True)
    phi = Fraction(72, 109)
    assert result.exact == {"phi": phi}
    assert (result.n, result.dropped, result.skipped) == (4, 0, {"lag": 1})
    assert close(result.fitted, [NAN, 8 * phi, 5 * phi, 4 * phi, 2 * phi])
    assert "1 row has no lag" in result.summary()
    assert lsqsym.fit("y = phi*y_{t-1}", "(8), (5), (4), (2), (2)", exact=True).exact == {"phi": phi}


def test_a_gap_is_never_crossed_and_is_counted_apart():
    result = lsqsym.fit(AR, {"y": [*Y[:5], NAN, *Y[6:]]}, exact=True)
    assert [*result.exact.values()] == line_through([(k - 1, k) for k in range(1, 12) if k not in (5, 6)])
    assert (result.n, result.dropped, result.skipped) == (9, 1, {"lag": 2})


@pytest.mark.parametrize("where", ["flag == 0", "x != 7 and x != 8"])
def test_where_makes_no_new_neighbours(where):
    data = {"y": Y, "x": X, "flag": [int(k in (4, 8)) for k in range(12)]}
    result = lsqsym.fit(AR, data, where=where)
    assert close(coefficients(result), line_through([(k - 1, k) for k in range(1, 12) if k not in (4, 8)]))
    assert any("In 2 rows, a lag comes from a row that --where left out" in note for note in result.notes)


@pytest.mark.parametrize(("where", "firms"), [("firm == 'B'", SORTED["firm"]), ("firm == 2", np.repeat([1, 2, 3], 4))])
def test_where_borrows_from_no_other_block(where, firms):
    result = lsqsym.fit(AR, SORTED | {"firm": firms}, where=where)
    assert close(coefficients(result), line_through([(4, 5), (5, 6), (6, 7)]))
    assert "blocks of firm" in result.notes[0]


@pytest.mark.parametrize("data", [SORTED, BY_DATE])
def test_a_lag_stays_within_its_groups(data):
    assert [*lsqsym.fit("y = a + b*lag(y, 1, firm)", data, exact=True).exact.values()] == line_through(WITHIN_FIRMS)
    for model, options in (AR, {}), ("y = a + b*y_{t-1}", {}), (AR, {"exact": True}):
        table = lsqsym.fit_groups(model, data, "firm", **options)
        for k, row in enumerate(table.select("a", "b").rows()):
            assert close(row, line_through(WITHIN_FIRMS[3 * k : 3 * k + 3]))
        assert table.select("n", "dropped", "no_lag").rows() == [(3, 0, 1)] * 3
    windows = lsqsym.fit_rolling(AR, data, 4, by="firm").filter(status="ok").select("a", "b", "n")
    assert close(windows.row(1), [*line_through(WITHIN_FIRMS[3:6]), 3])


def test_a_category_in_blocks_makes_groups_that_the_fit_keeps(tmp_path):
    result = lsqsym.fit("y = a[firm] + b*lag(y, 1)", SORTED)
    design = [[*(int(later // 4 == k) for k in range(3)), Y[earlier]] for earlier, later in WITHIN_FIRMS]
    assert close(coefficients(result), solved(design, [Y[later] for _, later in WITHIN_FIRMS]))
    result.save(tmp_path / "fit.json")
    reordered = result.fitted.reshape(3, 4).T.ravel()
    for copy in lsqsym.read_fit(tmp_path / "fit.json"), pickle.loads(pickle.dumps(result)):
        assert close(copy.predict(BY_DATE), reordered)
        assert copy.to_dict() == result.to_dict()


def with_levels(pairs, levels, values):
    """A constant for each of three levels, and then the lag's coefficient."""
    design = [[*(int(levels[later] == each) for each in "ABC"), values[earlier]] for earlier, later in pairs]
    return solved(design, [values[later] for _, later in pairs])


def offered_lags(*arguments, **options):
    with pytest.raises(LsqError, match="Which earlier row") as question:
        lsqsym.fit(*arguments, **options)
    return re.findall(r"write (lag.*)\.", str(question.value))


ROW_ABOVE = [(k - 1, k) for k in range(1, 12)]


@pytest.mark.parametrize("label", ["firm", "all"])
@pytest.mark.parametrize(("left", "lag"), [("y", "lag(y, 1)"), ("y", "y_{t-1}"), ("y_t", "y_{t-1}")])
def test_an_interleaved_category_is_queried_and_each_answer_fits(tmp_path, label, left, lag):
    data = {label: BY_DATE["firm"], "y": BY_DATE["y"]}
    offered = offered_lags(f"{left} = a[{label}] + b*{lag}", data)
    within, across = (lsqsym.fit(f"{left} = a[{label}] + b*{each}", data) for each in offered)
    assert close(coefficients(within), with_levels(WITHIN_FIRMS, SORTED["firm"], Y))
    assert close(coefficients(across), with_levels(ROW_ABOVE, data[label], data["y"]))
    across.save(tmp_path / "fit.json")
    saved = lsqsym.read_fit(tmp_path / "fit.json")
    assert close(saved.predict(data), across.fitted)
    assert str(saved.model).endswith("lag(y, 1, all)")


@pytest.mark.parametrize("data", [SORTED, BY_DATE])
def test_blocks_beside_an_interleaved_category_are_queried(data):
    model = "y = a[firm] + c[t] + b*{}"
    fits = {each: lsqsym.fit(model.format(each), data) for each in offered_lags(model.format("lag(y, 1)"), data)}
    assert {each: fit.n for each, fit in fits.items()} == {
        "lag(y, 1, firm)": 9,
        "lag(y, 1, t)": 8,
        "lag(y, 1, all)": 11,
    }


def test_an_interleaved_label_of_where_is_queried_for_every_lag():
    assert offered_lags("y = b*lag(y, 1) + c*lag(x, 2)", BY_DATE, where="firm == 'B'") == [
        "lag(y, 1, firm) and lag(x, 2, firm)",
        "lag(y, 1, all) and lag(x, 2, all)",
    ]


@pytest.mark.parametrize("label", ["quarter", "Weekday", "day_of_week"])
def test_a_part_of_the_calendar_does_not_part_the_series(label):
    result = lsqsym.fit(f"y = a[{label}] + b*lag(y, 1)", {label: BY_DATE["firm"], "y": Y})
    assert close(coefficients(result), with_levels(ROW_ABOVE, BY_DATE["firm"], Y))


def test_a_label_that_is_constant_in_each_block_raises_no_question():
    data = SORTED | {"trade": [*"PPPPQQQQPPPP"]}
    assert lsqsym.fit("y = a[firm] + b[trade]*lag(y, 1)", data).n == 9


def test_all_the_rows_are_one_series_even_in_blocks():
    result = lsqsym.fit("y = a[firm] + b*lag(y, 1, all)", SORTED)
    assert close(coefficients(result), with_levels(ROW_ABOVE, SORTED["firm"], Y))


def test_a_clock_that_repeats_offers_lags_that_raise_no_question():
    with pytest.raises(LsqError, match="repeats") as refusal:
        lsqsym.fit("y = a[firm] + b*y_{t-1}", BY_DATE)
    offered = re.findall(r"lag\(.*?\)", str(refusal.value))
    assert [lsqsym.fit(f"y = a[firm] + b*{each}", BY_DATE).n for each in offered] == [9, 11]


MONTHS = np.datetime64("2023-01") + np.array([0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12])


@pytest.mark.parametrize(
    "clock",
    [
        MONTHS.astype(int),
        MONTHS.astype(int) / 10,
        MONTHS.astype("M8[D]"),
        (MONTHS + 1).astype("M8[D]") - 1,
        MONTHS,
        [f"{1360 + each}-01-01" for each in MONTHS.astype(int)],
    ],
)
def test_a_missing_step_gives_no_lag(clock):
    result = lsqsym.fit("y = a + b*y_{t-1}", {"t": clock, "y": Y})
    assert close(coefficients(result), line_through([(k - 1, k) for k in range(1, 12) if k != 4]))


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        ([1, 2, 2, 3], "repeats"),
        ([4, 3, 2, 1], "falls"),
        ([1, 2, 3.5, 5], "uneven"),
        ([1, 2, 3, 3.5], "uneven step from row 3"),
        ([0, 1, 3, 5], "uneven step from row 1"),
    ],
)
def test_a_faulty_clock_is_refused_with_a_mend(clock, cause):
    data = {"t": clock, "y": Y[:4]}
    with pytest.raises(LsqError, match=cause) as refusal:
        lsqsym.fit("y = a + b*y_{t-1}", data)
    offered = re.search(r"rows, write (.*)\.$", str(refusal.value))[1]
    assert close(coefficients(lsqsym.fit(f"y = a + b*{offered}", data)), line_through([(0, 1), (1, 2), (2, 3)]))


@pytest.mark.parametrize(
    ("clock", "step"),
    [
        (np.busday_offset("2024-01-01", range(12)), "1 day"),
        (MONTHS.astype("M8[D]"), "1 month"),
        (np.datetime64("2024-01-01T00:00") + 90 * MONTHS.astype(int), "90 minutes"),
        (MONTHS.astype(int) / 4, "0.25"),
    ],
)
def test_missing_steps_are_told_with_the_step_and_a_mend(clock, step):
    data = {"t": clock, "y": Y}
    report = " ".join(lsqsym.fit("y = a + b*y_{t-1}", data).summary().split())
    assert f"in steps of {step}." in report
    offered = re.search(r"rows, write (lag.*?\))", report)[1]
    assert lsqsym.fit(f"y = a + b*{offered}", data).n == 11
    assert "in steps of" not in lsqsym.fit("y = a + b*y_{t-1}", {"t": range(12), "y": Y}).summary()


def test_each_fit_has_its_own_usual_step():
    data = {"g": [*"AAAAAABBBBBB"], "t": [0, 1, 2, 4, 5, 6, 0, 10, 20, 30, 40, 70], "y": Y}
    assert lsqsym.fit_groups("y = a + b*y_{t-1}", data, "g")["n"].to_list() == [4, 4]


ROWS = st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 3), st.none() | st.integers(-9, 9)), max_size=25)


@seed(25)
@settings(max_examples=150, deadline=None, database=None)
@given(ROWS, st.integers(1, 3), st.booleans())
def test_each_row_takes_the_value_that_a_loop_finds(rows, steps, by_clock):
    rows = [("D", 1, 0)] * (len(rows) + 2) + rows  # They show that the clock's step is 1.
    now, times = {}, []
    for firm, gap, _ in rows:
        now[firm] = now.get(firm, 0) + (gap if by_clock else 1)
        times.append(now[firm])
    known = {(firm, time): y for (firm, _, y), time in zip(rows, times, strict=True)}
    wanted = [known.get((firm, time - steps)) for firm, time in known]
    data = {"g": [row[0] for row in rows], "t": times, "y": [row[2] for row in rows]}
    model = lsqsym.Model(f"y = a*lag(y, {steps}, g)")
    lag = model.lags[0]._replace(clock="t" if by_clock else None)
    found = with_lags(open_table(data), [model.replace(lags=(lag,))]).read_with_gaps([lag.name], {})[lag.name]
    assert close(found, [NAN if each is None else each for each in wanted])


def test_a_row_of_no_known_group_is_a_gap():
    firms = [*"AAAAA", None, *"AAAAAA"]
    result = lsqsym.fit("y = a + b*lag(y, 1, firm)", {"firm": firms, "y": Y})
    assert close(coefficients(result), line_through([(k - 1, k) for k in range(1, 12) if k not in (5, 6)]))


def test_a_lag_of_a_date_shares_its_origin():
    days = np.array([0, 2, 3, 7, 8, 13])
    result = lsqsym.fit(
        "y = b*(day - lag(day, 1))", {"day": np.datetime64("2024-02-27") + days, "y": Y[:6]}, exact=True
    )
    assert [*result.exact.values()] == solved([[each] for each in np.diff(days)], Y[1:6])


def test_rows_from_many_parts_are_one_series(tmp_path, monkeypatch):
    model = "y = a + b*lag(y, 1) + c*(x - mean(x))"
    mean = Fraction(sum(X[1:]), 11)
    wanted = solved([[1, Y[k - 1], X[k] - mean] for k in range(1, 12)], Y[1:])
    files = [csv(tmp_path / f"{k}.csv", {"x": X[k : k + 6], "y": Y[k : k + 6]}) for k in (0, 6)]
    assert [*lsqsym.fit(model, files, exact=True).exact.values()] == wanted
    monkeypatch.setattr(fitting, "_STREAMED_FROM_BYTES", 0)
    assert close(coefficients(lsqsym.fit(model, files)), wanted)
    for text, name in (AR, "a lag"), (CENTRED, "a mean"):
        with pytest.raises(LsqError, match=f"{name} must have all the rows at once"):
            lsqsym.Accumulator(text).update(SORTED)


def test_a_dask_frame_brings_the_columns_that_a_lag_needs():
    dask = pytest.importorskip("dask.dataframe")
    frame = dask.from_dict(SORTED, npartitions=5)
    assert close(coefficients(lsqsym.fit("y = a + b*lag(y, 1, firm)", frame)), line_through(WITHIN_FIRMS))
    assert lsqsym.fit_groups("x = a + b*y_{t-1}", frame, "firm")["n"].to_list() == [3, 3, 3]


def test_a_comparison_puts_all_on_the_same_rows():
    ranked = lsqsym.compare({"y": Y}, AR, "y = a + b*lag(y, 1) + c*lag(y, 3)")
    assert [fit.n for fit in ranked.fits] == [9, 9]
    assert close(coefficients(ranked.fits[0]), line_through([(k - 1, k) for k in range(3, 12)]))
    assert ranked.tests[0]["dof"] == (1, 6)


def test_only_what_holds_is_claimed_beside_a_lagged_left_side():
    assert lsqsym.fit(AR, SORTED).durbin_watson is None
    assert lsqsym.fit("y = a + b*lag(x, 1)", SORTED).durbin_watson > 0
    with pytest.raises(LsqError, match="a lag of the left side"):
        lsqsym.fit(AR, SORTED, errors="ar1")


def test_new_points_have_the_lag_or_its_source():
    result = lsqsym.fit(AR, {"y": Y})
    a, b = line_through([(k - 1, k) for k in range(1, 12)])
    assert close(result.predict({"y_lag1": [3, 4], "y": [0, 0]}), [a + 3 * b, a + 4 * b])
    assert close(result.predict({"y": [3, 4, None]}), [NAN, a + 3 * b, a + 4 * b])


def test_new_points_keep_the_step_of_the_fitted_clock(tmp_path):
    lsqsym.fit("y = a + b*y_{t-1}", {"t": range(12), "y": Y}).save(tmp_path / "fit.json")
    result = lsqsym.read_fit(tmp_path / "fit.json")
    assert np.isnan(result.predict({"t": [20, 22, 24], "y": [1, 2, 3]})).all()


def test_the_command_writes_residuals_and_predictions(tmp_path, command):
    data = csv(tmp_path / "data.csv", SORTED)
    residuals = tmp_path / "residuals.csv"
    ran = command("fit", "y = a + b*lag(y, 1, firm)", data, "--json", "--predict", data, "--residuals", residuals)
    found = json.loads(ran.stdout)
    a, b = line_through(WITHIN_FIRMS)
    wanted = [a + b * Y[k - 1] if k % 4 else NAN for k in range(12)]
    assert close(np.array(found["predictions"]["fitted"], float), wanted)
    assert close(pl.read_csv(residuals)["fitted"].to_numpy(), wanted)


def test_a_centred_line_has_the_mean_for_its_constant():
    result = lsqsym.fit(CENTRED, SORTED)
    assert close([result.coefficients["a"], result.means["x_mean"]], [Fraction(sum(Y), 12), Fraction(sum(X), 12)])
    assert result.standard_errors["a"] == pytest.approx(result.residual_sd / 12**0.5, rel=1e-13)
    assert result.to_dict()["means"] == {"x_mean": 6.5}


def test_a_mean_is_of_the_fitted_rows_and_stays_with_the_fit(tmp_path):
    data = SORTED | {"y": [None, *Y[1:]]}
    rows = range(1, 11)
    mean = Fraction(sum(W[k] * X[k] for k in rows), sum(W[k] for k in rows))
    a, b = solved([[1, X[k] - mean] for k in rows], Y[1:11], W[1:11])
    exact = lsqsym.fit(CENTRED, data, weights="w", where="w < 4", exact=True)
    assert ([*exact.exact.values()], dict(exact.model.values)) == ([a, b], {"x_mean": mean})

    result = lsqsym.fit(CENTRED, data, weights="w", where="w < 4", report="at_zero = a - b*x_mean")
    assert close([result.derived["at_zero"]["value"]], [a - b * mean])
    result.save(tmp_path / "fit.json")
    wanted = a + b * (20 - mean)
    for fit in result, lsqsym.read_fit(tmp_path / "fit.json"):
        assert close([*fit.predict([20]), fit.means["x_mean"]], [wanted, mean])
        assert np.mean(fit.interval([20], "confidence")) == pytest.approx(float(wanted))
        assert close(fit.solve({"y": [float(a)]}, "confidence", 0.01).value, [mean])
    assert eval(result.equation.partition("=")[2], {"x": 20}) == pytest.approx(float(wanted), rel=1e-10)
    exported = {}
    exec(lsqsym.export(result, "curve.py"), exported)
    assert close([exported["curve"](20)], [wanted])


def test_each_group_and_window_has_its_own_mean():
    def wanted(rows):
        mean = Fraction(sum(W[k] * X[k] for k in rows), sum(W[k] for k in rows))
        return [*solved([[1, X[k] - mean] for k in rows], [Y[k] for k in rows], [W[k] for k in rows]), mean]

    for options in {}, {"exact": True}, {"subject_to": "a >= 0"}:
        table = lsqsym.fit_groups(CENTRED, BY_DATE, "firm", weights="w", **options).select("a", "b", "x_mean")
        assert all(close(table.row(k), wanted(range(4 * k, 4 * k + 4))) for k in range(3))
    windows = lsqsym.fit_rolling(CENTRED, SORTED, 5, weights="w").select("a", "b", "x_mean")
    assert all(close(windows.row(k), wanted(range(k - 4, k + 1))) for k in range(4, 12))


def test_one_module_serves_every_value_of_a_mean():
    lsqsym.fit(CENTRED, SORTED)
    before = load.cache_info().misses
    assert lsqsym.fit(CENTRED, SORTED | {"x": np.array(X) + 0.25}).means == {"x_mean": 6.75}
    assert load.cache_info().misses == before


def test_a_loss_leaves_the_mean_its_given_weights():
    result = lsqsym.fit(CENTRED, SORTED | {"y": [*Y[:-1], 500]}, loss="huber")
    assert result.means == {"x_mean": 6.5}
    assert any("not as the fit weighs them" in note for note in result.notes)


def test_the_mean_of_the_left_side_is_refused_with_a_model_that_fits():
    with pytest.raises(LsqError, match="degree of freedom") as refusal:
        lsqsym.fit("y - mean(y) = b*(x - mean(x))", SORTED)
    result = lsqsym.fit(str(refusal.value).rpartition(": ")[2], SORTED)
    assert close(coefficients(result), solved([[1, x - Fraction(13, 2)] for x in X], Y))


def test_a_category_has_no_mean():
    with pytest.raises(LsqError, match="t is a category"):
        lsqsym.fit("y = a[t] + b*x/mean(t)", SORTED)


@pytest.mark.parametrize(
    "model", ["y = a*exp(b*(x - M))", "y = spline(x - M, 5)", "y = a[firm] + b*(x - M)^2", "y/M = a + b*x"]
)
def test_every_fitter_takes_a_mean_as_it_would_the_number(model):
    result = lsqsym.fit(model.replace("M", "mean(x)"), SORTED)
    written = lsqsym.fit(model.replace("M", "6.5"), SORTED)
    assert np.allclose(result.interval(SORTED), written.interval(SORTED), rtol=1e-7)
    assert result.coefficients == pytest.approx(written.coefficients, rel=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("term", ["(x - mean(x))", "(log(x) - mean(log(x)))", "(2*mean(x) - 2*x)"])
def test_deviations_from_a_mean_sum_to_zero(term, weighted):
    assert lsqsym.derive(f"y = a + b*{term}", weighted=weighted).matrix.is_diagonal()
    assert not lsqsym.derive(f"y = a + b*z*{term}", weighted=weighted).matrix.is_diagonal()


def test_lessons_write_as_a_book_does():
    centred = lsqsym.explain(CENTRED, {"x": [1, 2, 4], "y": [2, 3, 7]}).render()
    assert all(each in centred for each in ("Σ (xᵢ − x̄) = 0", "a = ȳ\n", "x̄ = 7/3", "b = S_xy/S_xx = 12/7"))
    lagged = lsqsym.explain("y = beta*y_{t-1}", {"y": Y[:5]}, route="all").render()
    assert all(each in lagged for each in ("β = (Σyₜyₜ₋₁)/Σyₜ₋₁²", "y₁ = βy₀ + e₁", "β = 72/109", "1 row has no lag"))


def test_a_module_takes_any_value_for_a_mean_or_works_it_out():
    module = lsqsym.load(CENTRED)
    assert close(module.fit(X, Y, x_mean=2).coefficients, solved([[1, x - 2] for x in X], Y))
    mean = Fraction(int(np.dot(W, X)), sum(W))
    a, b = solved([[1, x - mean] for x in X], Y, W)
    result = module.fit(X, Y, weights=W)
    assert close([*result.coefficients, result.predict(20)], [a, b, a + b * (20 - mean)])
    with pytest.raises(module.FitError, match="not finite at index 1"):
        module.fit([1, NAN, 3], [1, 2, 3])


@pytest.mark.parametrize(("target", "options"), [("numpy", {}), ("sql", {"table": "rows"})])
def test_code_says_what_a_lag_is_and_is_checked_on_data(target, options):
    made = generated("y = a + b*lag(y, 1) + c*(x - mean(x))", target, check_on=SORTED, **options)
    assert made.agreements
    assert "y_lag1 is the value of y one row before" in made.source


@pytest.mark.parametrize(("target", "options"), [("numpy", {}), ("c", {}), ("js", {}), ("sql", {"table": "rows"})])
def test_each_language_is_told_in_its_own_terms(target, options):
    made = generated("y = a + b*lag(y, 1) + c*(x - mean(x))", target, check=False, **options)
    for text in " ".join(made.notes), " ".join(made.source.replace("--", "").split()):
        assert ("y[:-1] beside x[1:], y[1:]" in text) == (target == "numpy")
        assert ("must have a column for y_lag1, x_mean" in text) == (target == "sql")
        assert target != "sql" or "argument" not in text


@pytest.mark.parametrize("model", [AR, CENTRED])
def test_the_playground_draws_them_and_leaves_refitting_to_python(model):
    table = {"names": ["x", "y"], "rows": [[str(x), str(y)] for x, y in zip(X, Y, strict=True)]}
    found = bridge.fit(model, table)
    assert close(found["scene"]["y"]["fitted"], lsqsym.fit(model, SORTED).fitted[found["scene"]["rows"]])
    assert len(found["scene"]["rows"]) == found["numbers"]["n"]
    assert found["script"] is None and found["scene"]["curves"]
    assert not any("missing" in note or "empty" in note for note in found["notes"])


@pytest.mark.parametrize("model", [AR, CENTRED])
def test_what_has_no_rows_refuses_by_name(model):
    for attempt in (
        lambda: lsqsym.exercise(model),
        lambda: lsqsym.explain(model, grid="x=1:5"),
        lambda: lsqsym.generate(model, grid="x=1:5"),
    ):
        with pytest.raises(LsqError, match=r"cannot have a (lag|mean)"):
            attempt()
