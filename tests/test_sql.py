"""The SQL target and export, in DuckDB, SQLite and PostgreSQL."""

import math
import re
from functools import cache

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import exact, reference, root
from sql_databases import database  # noqa: F401
from stress import SHAPES, draw_problem

import lsqsym
from lsqsym.api.code import export
from lsqsym.codegen.check import CheckError
from lsqsym.codegen.targets import sql

# ruff: noqa: F811
LINE, CUBIC = "y = a + b*x", "y = [poly(x, 3)]"


@cache
def query(model, table="data", **options):
    return lsqsym.generate(model, "sql", table=table, check=False, **options)


def hold_to_digits(row, model, truth):
    """`digits` covers the coefficients, and on their scale the standard errors and S_r too."""
    names = lsqsym.Model(model).coefficients
    assert row["n"] == truth.n
    assert 1 <= row["digits"] <= truth.digits([row[name] for name in names])
    leeway = 10 ** -row["digits"] * (root(truth.s_r) + (truth.scales / truth.unit_errors).min())
    assert abs(math.sqrt(row["s_r"]) - root(truth.s_r)) <= leeway
    if truth.n > len(names):
        misses = np.abs([row[f"{name}_se"] for name in names] - truth.standard_errors)
        assert (misses <= leeway * truth.unit_errors / math.sqrt(truth.n - len(names))).all()


@pytest.mark.parametrize("model", SHAPES)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_hard_problems_keep_their_digits(database, model, seed):
    """Each draw is six groups, to spare the planners."""
    problems = [draw_problem(model, [seed, *model.encode(), k], long=40) for k in range(6)]
    problems = [each for each in problems if len(each.variables[0]) <= 300]
    names, columns = lsqsym.Model(model).variables, {"g": [], "w": []}
    for k, problem in enumerate(problems):
        count = len(problem.variables[0])
        columns["g"] += [k] * count
        columns["w"] += [1] * count if problem.weights is None else problem.weights.tolist()
        for name, values in zip(names, problem.variables, strict=True):
            columns.setdefault(name, []).extend(values.tolist())
    for row, problem in zip(database.run(query(model, by="g", weights="w"), columns), problems, strict=True):
        if row["status"] == "ok":
            hold_to_digits(row, model, problem.truth)
        elif row["status"] != "bad values":
            assert problem.truth is None or problem.truth.condition > 1e3, row


@pytest.mark.parametrize("noise", [1, 1e-5, 1e-10])
def test_a_cubic_in_epoch_seconds_even_when_nearly_perfect(database, noise):
    random = np.random.default_rng(0)
    x = 1_700_000_000 + random.integers(0, 86_400, 300)
    y = np.polyval([1, -2, 3, 4], (x - 1.7e9) / 5e4) + noise * random.normal(size=300)
    (row,) = database.run(query(CUBIC), {"x": x, "y": y}, {"x": "INTEGER"})
    truth = reference([exact(x) ** k for k in range(4)], y.tolist())
    hold_to_digits(row, CUBIC, truth)
    assert row["digits"] > 10
    assert row["s_r"] == pytest.approx(float(truth.s_r), rel=1e-12 + 1e-15 / noise, abs=0)
    assert row["a3_se"] == pytest.approx(truth.standard_errors[3], rel=1e-12 + 1e-15 / noise, abs=0)


@pytest.mark.parametrize("noise", [0.3, 1e-9])
def test_long_data_whose_roundings_all_lean_one_way(database, noise):
    """Copies of a few rows. Only the close fit takes the pass over the residuals."""
    random, copies = np.random.default_rng(0), 71**2
    x = 2000 + random.uniform(0, 1, 20)
    y = np.cos(4 * x) * noise + x / 10
    numbers = " UNION ALL ".join(["SELECT 1 AS k"] * 71)
    many = f"(SELECT x, y FROM data, ({numbers}) AS a, ({numbers}) AS b)"
    (row,) = database.run(query(LINE).replace('"data"', many), {"x": x, "y": y})
    truth = reference([1, exact(x)], y.tolist(), [copies] * 20)
    assert row["n"] > 100_000
    assert 6 < row["digits"] <= truth.digits([row["a"], row["b"]])
    assert row["s_r"] == pytest.approx(float(truth.s_r), rel=1e-7, abs=0)


def test_integers_too_long_for_doubles_cost_digits(database):
    x, y = [1_700_000_000_000_000_000 + 1_000_003 * k for k in range(9)], [3, 1, 4, 1, 5, 9, 2, 6, 15]
    (row,) = database.run(query(LINE), {"x": x, "y": y}, {"x": "BIGINT", "y": "SMALLINT"})
    assert 2 < row["digits"] <= reference([1, x], y).digits([row["a"], row["b"]])


def test_groups_are_those_of_fit_groups(database):
    groups = {
        ("a", 1): [(1, 1, 1), (2, 2, 2), (3, 4, 1), (None, 1, 1), (4, None, 1), (5, 5, None), (9, 9, 0)],
        ("a", None): [(1, 1, 1), (2, 3, 1)],
        ("few", 1): [(1, 1, 1)],
        ("flat", 1): [(1, 0.1, 1), (2, 0.1, 3), (4, 0.1, 3)],
        ("none", 1): [(None, 1, 1)],
        ("same", 1): [(0.1, 1, 1), (0.1, 2, 1), (0.1, 3, 1)],
        ("weightless", 1): [(1, 1, 0), (2, 2, 0)],
        ("zero", 1): [(1, 0, 1), (2, 0, 1), (3, 0, 1)],
        (None, 1): [(1, 2, 1), (2, 1, 1), (4, 7, 1)],
        (None, None): [(1, 2, 1), (2, 5, 1), (4, 7, 1)],
    }
    rows = [(*key, *row) for key, members in groups.items() for row in members][::-1]
    columns = dict(zip("ghxyw", map(list, zip(*rows, strict=True)), strict=True))
    found = database.run(query(LINE, by=("g", "h"), weights="w"), columns, {"g": "TEXT", "h": "INTEGER"})
    wanted = lsqsym.fit_groups(LINE, columns, by=["g", "h"], weights="w").to_dicts()
    for ours, theirs in zip(found, wanted, strict=True):
        assert [*ours] == [*theirs]
        assert (ours.pop("digits") is None) == (theirs.pop("digits") is None)
        assert ours == pytest.approx(theirs, abs=1e-13)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_does_not_pair_every_group_with_every_row(database):
    def steps(groups):
        ticks, rows = [], np.arange(4 * groups)
        database.connection.set_progress_handler(lambda: ticks.append(1), 1000)
        database.run(query(LINE, by="g"), {"g": rows // 4, "x": rows, "y": np.cos(rows)})
        database.connection.set_progress_handler(None, 0)
        return len(ticks)

    assert steps(1000) < 11 * steps(100)


def test_an_empty_table(database):
    (row,) = database.run(query(LINE), {"x": [], "y": []})
    assert (row["a"], row["n"], row["status"]) == (None, 0, "too few rows")
    assert database.run(query(LINE, by="g"), {"g": [], "x": [], "y": []}) == []


def test_terms_that_only_rounding_parts_are_dependent(database):
    y = np.cos(np.arange(20))
    for x in np.arange(20) / 7, 1000 + np.arange(20) / 1e9:
        (row,) = database.run(query("y = [1, x, z]"), {"x": x, "z": 1.8 * x + 32, "y": y})
        assert row["status"] == "dependent terms"
    (row,) = database.run(query("y = [1, sin(pi*x)]"), {"x": np.arange(20), "y": y})
    assert row["status"] == "dependent terms"


@pytest.mark.parametrize("model", ["y = a + b*log(x)", "y = a*sqrt(x) + b/(x + 1)"])
def test_bad_values_spoil_only_their_group(database, model):
    spoilers = [(5, 1, 1), (-1, 1, 1), (5, 1, -1), (math.inf, 1, 1), (5, 1e200, 1), (5, -math.inf, 1)]
    spoilers += [] if database.name == "sqlite" else [(math.nan, 1, 1), (5, math.nan, 1), (5, 1, math.nan)]
    rows = [(k, *row) for k, last in enumerate(spoilers) for row in [(1, 2, 1), (2, 3, 1), (3, 5, 1), last]]
    good, *bad = database.run(
        query(model, by="g", weights="w"), dict(zip("gxyw", zip(*rows, strict=True), strict=True))
    )
    assert good["status"] == "ok"
    assert {(row["status"], row["a"]) for row in bad} == {("bad values", None)}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_text_in_sqlite_is_not_fitted_as_a_number(database):
    for text, status in [("n/a", "bad values"), ("", "bad values"), ("2024-03-01", "bad values"), ("4.5", "ok")]:
        for kind in "TEXT", "REAL", "":
            (row,) = database.run(query(LINE), {"x": [1, 2, 3, text], "y": [1, 2, 4, 5]}, {"x": kind})
            assert row["status"] == status
    with pytest.raises(Exception, match="no such column"):
        database.run(query(LINE), {"z": [1, 2], "y": [1, 2]})


@pytest.mark.parametrize(
    "model",
    [
        "y = [poly(x, 7)]",
        "y = a*x + b*z + x^2",
        "1/y = a + b*log(x) + c*log(x)^3",
        "y = [1, where(x > 2, 1, 0)/2, step(x - 1), min(x, z, 2), max(x - 3, 0), 2^x, log2(x), x^z]",
        "y = [exp(-60*(x - 1)^2), atan(x), log10(x), z^1.5, tanh(z), asin(x/5)]",
        "1 = a*x^2 + b*y^2",
    ],
)
def test_models_agree_with_the_library(database, model):
    columns = dict(zip("xyz", np.random.default_rng(0).uniform(0.5, 4.9, (3, 60)), strict=True))
    (row,), fit = database.run(query(model), columns), lsqsym.fit(model, columns)
    np.testing.assert_allclose([row[name] for name in fit.names], [*fit.coefficients.values()], rtol=1e-7)
    np.testing.assert_allclose([row[f"{name}_se"] for name in fit.names], [*fit.standard_errors.values()], rtol=1e-7)
    assert row["r2"] == (None if model.startswith("1 =") else pytest.approx(fit.r2))


@pytest.mark.parametrize("table", ["Sums", 'o\'; DROP TABLE "t"; -- */ %s ' + "long " * 5])
def test_names_stay_text(database, table):
    model, key, weight = '`select` = n + A*`x "1"; --` + a*m0 + s*x0 + t*x', 'order" --', "*/ 'w'"
    values = np.random.default_rng(0).uniform(1, 2, (6, 12))
    columns = dict(zip(["select", 'x "1"; --', "m0", "x0", "x", weight], values, strict=True)) | {key: [1] * 12}
    text = lsqsym.generate(model, "sql", table=table, by=key, weights=weight, coefficients=[*"nAast"])
    (row,) = database.run(text, columns, table=table)
    (wanted,) = lsqsym.fit_groups(model, columns, by=key, weights=weight, coefficients=[*"nAast"]).to_dicts()
    wanted["a_2"], wanted["a_se_2"] = wanted.pop("a"), wanted.pop("a_se")  # SQL would take a for A.
    assert row | {"digits": 0} == pytest.approx(wanted | {"digits": 0})


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("y = [poly(x, 8)]", {}, "at most 8 coefficients, not 9"),
        (LINE, {"table": None}, "--table NAME"),
        (LINE, {"table": "a\nb"}, "one line"),
        (LINE, {"name": "line"}, "--name does not go with SQL. It is for the target c"),
        (LINE, {"ridge": True}, "--ridge"),
        (LINE, {"subject_to": ["a = 1"]}, "--subject-to"),
        (LINE, {"precision": "float"}, "--precision"),
        (LINE, {"grid": "x=-2:2"}, "grid"),
        ("y = a*sin(w*x)", {"constants": {"w": None}}, "--const w="),
        ("T = a + b*t", {}, "ignore case"),
        (LINE, {"check_on": {"x": [1, 1, 1], "y": [1, 2, 3]}}, "dependent terms"),
    ],
)
def test_refusals(model, options, words):
    with pytest.raises(lsqsym.LsqError, match=words):
        lsqsym.generate(model, "sql", **{"table": "data"} | options)


@pytest.mark.parametrize("options", [{}, {"by": "x", "weights": "x"}])
def test_the_check_catches_a_wrong_query(monkeypatch, options):
    lsqsym.generate(CUBIC, "sql", table="data", **options)
    run = sql.run_query
    monkeypatch.setattr(sql, "run_query", lambda text, *rest: run(text.replace(" AS a1,", " + 1e-6 AS a1,"), *rest))
    with pytest.raises(CheckError, match="but it claims"):
        lsqsym.generate(CUBIC, "sql", table="data", **options)


def test_the_committed_example_runs(database):
    text = (ROOT / "generated/quadratic.sql").read_text("utf-8")
    (row,) = database.run(text, {"sensor": [1] * 4, "x": [0, 1, 2, 3], "y": [1, 6, 17, 34]}, table="readings")
    assert [row["a0"], row["a1"], row["a2"]] == pytest.approx([1, 2, 3])
    assert max(map(len, text.splitlines())) <= 120


@pytest.mark.parametrize("model", ["y = [poly(x, 7)]", "y = a + b*log(x - 1.6e9)*z + c*step(z - 3)/2 + z/2", "y = a"])
def test_an_export_predicts(database, model):
    random = np.random.default_rng(0)
    columns = {"x": 1_700_000_000 + random.integers(0, 10**7, 30), "z": np.arange(30) % 7, "y": random.normal(size=30)}
    fit = lsqsym.fit(model, columns)
    rows = database.run(export(fit, "curve.sql"), columns, {"x": "INTEGER", "z": "INTEGER"})
    wanted = (
        fit.predict({name: columns[name] for name in fit.model.inputs}) if fit.model.inputs else fit.coefficients["a"]
    )
    np.testing.assert_allclose([row["curve"] for row in rows], wanted, atol=1e-10)


def test_names_stay_text_in_an_export(database):
    names = ["END", "total", "Größe", 'x "1"; -- */']
    columns = dict(zip([*names, "y"], np.random.default_rng(0).uniform(1, 2, (5, 9)), strict=True))
    fit = lsqsym.fit(f"y = [1, log(`{'`), log(`'.join(names)}`)]", columns)
    rows = database.run(export(fit, "Total.sql"), columns)
    np.testing.assert_allclose([row["Total_fitted"] for row in rows], fit.predict(columns))


def test_an_export_gives_null_where_it_has_no_value(database):
    text = export(lsqsym.fit("y = a + b*log(x)", {"x": [1, 2, 3], "y": [1, 2, 4]}), "curve.sql")
    x = [None, 0, -1, *(["2024-03-01"] if database.name == "sqlite" else [])]
    assert {row["curve"] for row in database.run(text, {"x": x})} == {None}


def test_results_that_differ_only_in_case_are_told_apart(database):
    text = lsqsym.generate("y = C + N*x", "sql", table="data", check=False)
    (row,) = database.run(text, {"x": [1, 2, 3], "y": [6, 11, 16]})
    assert (row["N"], row["n_2"]) == (pytest.approx(5), 3)


def test_an_export_of_dates_refuses_them_and_says_how_to_count_them(database):
    dates = np.array(["2024-02-27T06:00", "2024-03-01T00:00", "2024-03-09T12:30", "2025-01-01T00:00"], "M8[s]")
    fit = lsqsym.fit("y = a + b*day", {"day": dates, "y": [1, 2, 4, 70]})
    text, columns = export(fit, "curve.sql"), {"day": [str(each).replace("T", " ") for each in dates]}
    with pytest.raises(Exception, match="day_elapsed"):
        database.run(text, columns, {"day": "TIMESTAMP"})
    heading = "In SQLite" if database.name == "sqlite" else "In DuckDB"
    recipe = re.search(rf'{heading}.*?:\n(.*? AS\W+day_elapsed")', text, re.DOTALL)[1].replace("--", "")
    text = text.replace('FROM "data"', f"FROM (SELECT *, {recipe} FROM data)")
    rows = database.run(text, columns, {"day": "TIMESTAMP"})
    np.testing.assert_allclose([row["curve"] for row in rows], fit.predict({"day": dates}), rtol=1e-12)
