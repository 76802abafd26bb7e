"""The SQL target and export, in DuckDB, SQLite and PostgreSQL."""

import math
import re
import shlex
import subprocess
import sys
from functools import cache
from operator import itemgetter

import jinja2
import mpmath
import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import exact, reference, root
from sql_databases import database  # noqa: F401
from stress import SHAPES, draw_problem

import lsqsym
from lsqsym.api.exports import export
from lsqsym.codegen.checking.harness import CheckError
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
@pytest.mark.parametrize("model", [LINE, "y = [poly(x, 4)]"])
def test_sqlite_does_not_pair_every_group_with_every_row(database, model):
    def steps(groups):
        ticks, rows = [], np.arange(4 * groups)
        database.connection.set_progress_handler(lambda: ticks.append(1), 1000)
        database.run(query(model, by="g"), {"g": rows // 4, "x": rows, "y": np.cos(rows)})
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
        "y = [1, where(x > 2, x, 0)^z, 2^(-x)/z]",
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
    monkeypatch.setattr(
        sql, "run_query", lambda text, *rest: run(text.replace(" AS coefficient1,", " + 1e-6 AS coefficient1,"), *rest)
    )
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


@pytest.mark.parametrize(
    ("term", "function", "low", "high"),
    [
        ("0.5^x", lambda x: mpmath.mpf(2) ** -x, 0, 1100),
        ("x*0.9^x", lambda x: x * mpmath.mpf("0.9") ** x, 0, 8000),
        ("10^x", lambda x: 10**x, -400, 1),
        ("(x + 2)^(-x)", lambda x: (x + 2) ** -x, 0, 300),
        ("1/cosh(x)", mpmath.sech, -400, 400),
        ("1/cosh(x)^2", lambda x: mpmath.sech(x) ** 2, -709, 709),
        ("x/sinh(x + 1)", lambda x: x / mpmath.sinh(x + 1), 0, 707),
        ("exp(-x)/cosh(x)", lambda x: mpmath.exp(-x) * mpmath.sech(x), 0, 709),
        ("1/(x + exp(x))", lambda x: 1 / (x + mpmath.exp(x)), 0, 708),
        ("1/(1 + exp(x))", lambda x: 1 / (1 + mpmath.exp(x)), -800, 708),
        ("exp(x)/(1 + exp(x))^2", lambda x: mpmath.sech(x / 2) ** 2 / 4, -800, 50),
    ],
)
@pytest.mark.parametrize("constant", ["", " + c"])
def test_tails_that_leave_the_range_of_doubles(database, term, function, low, high, constant):
    model, x = f"y = a*({term}){constant}", np.arange(low, high + 1.0)
    values = np.array([float(function(mpmath.mpf(each))) for each in x])
    columns = {"x": x, "y": 3 * values + np.cos(x) / 100}
    truth = reference([exact(values), *[1] * bool(constant)], columns["y"].tolist())
    (row,) = database.run(query(model), columns)
    assert row["status"] == "ok"
    hold_to_digits(row, model, truth)

    fit = lsqsym.fit(model, {name: column[np.abs(x) < 20] for name, column in columns.items()})
    wanted = fit.coefficients["a"] * values + fit.coefficients.get("c", 0)
    rows = database.run(export(fit, "curve.sql"), columns)
    np.testing.assert_allclose([row["curve"] for row in rows], wanted, rtol=1e-11, atol=1e-14 if constant else 1e-290)


@pytest.mark.parametrize("model", ["y = a*x", LINE, "y = a*x + b*x^3", "y = a*sin(x)"])
@pytest.mark.parametrize("name", "xy")
@pytest.mark.parametrize("tiny", [1e-170, 1e-320])
def test_a_tiny_value_among_ordinary_ones(database, model, name, tiny):
    """The mean of y is zero, so that no origin hides it."""
    columns = {"x": [-2, -1, 1, 3, 0], "y": [-0.3, -0.2, 0.2, 0.3, 0], "w": [0.01] * 5}
    columns[name][-1] = tiny
    (row,) = database.run(query(model, weights="w"), columns)
    fit = lsqsym.fit(model, columns, weights="w")
    assert {name: row[name] for name in fit.names} == pytest.approx(fit.coefficients, rel=1e-12, abs=1e-15)


def test_weights_whose_tails_leave_the_range_of_doubles(database):
    x = np.linspace(-2.73, 2.73, 547)
    y, weights = np.sin(x + 1), np.exp(-100 * x**2)
    (row,) = database.run(query(CUBIC, weights="w"), {"x": x, "y": y, "w": weights})
    hold_to_digits(row, CUBIC, reference([exact(x) ** k for k in range(4)], y.tolist(), weights.tolist()))


@pytest.mark.parametrize("model", ["y = a + b*exp(x)", "y = a*2^x", "y = a*cosh(x)^1.5", "y = a/cosh(x)"])
def test_an_overflow_spoils_only_its_group(database, model):
    ends = [4, 705, 1100]
    columns = {"g": np.repeat(ends, 3), "x": [x for end in ends for x in (1, 2, end)], "y": [1, 2, 4] * 3}
    first, _, last = database.run(query(model, by="g"), columns)
    assert (first["status"], last["status"]) == ("ok", "bad values")


@pytest.mark.parametrize("model", ["y = a*x", LINE, "y = a + b*log(x)"])
def test_a_tiny_column_spoils_only_its_group(database, model):
    columns = {"g": [0] * 3 + [1] * 3, "x": [1, 2, 3] * 2, "y": [1, 2, 4, 1e-170, 2e-170, 4e-170]}
    assert [row["status"] for row in database.run(query(model, by="g"), columns)] == ["ok", "bad values"]


@pytest.mark.parametrize("name", ["true", "False", "null", "rowid"])
def test_a_variable_may_have_a_keyword_for_its_name(database, name):
    model, columns = f"y = a + b*`{name}`", {name: [1, 2, 3], "y": [3, 5, 7]}
    (row,) = database.run(query(model), columns)
    assert [row["a"], row["b"]] == pytest.approx([1, 2])
    rows = database.run(export(lsqsym.fit(model, columns), "false.sql"), columns)
    assert [[*row.values()][-1] for row in rows] == pytest.approx(columns["y"])


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("kind", ["TEXT", "REAL", ""])
def test_a_weight_in_text_counts_as_its_number(database, kind):
    columns = {"x": range(7), "y": [1, 3, 5, 9, 9, 9, 9], "w": ["1", "2.5", "1e0", "0.0", "0", "-0", "0e3"]}
    (row,) = database.run(query(LINE, weights="w"), columns, {"w": kind})
    assert [row["a"], row["b"], row["n"]] == pytest.approx([1, 2, 3])
    columns["w"][-1] = "n/a"
    assert database.run(query(LINE, weights="w"), columns, {"w": kind})[0]["status"] == "bad values"


@pytest.mark.parametrize("database", ["duckdb", "sqlite"], indirect=True)
def test_booleans_count_as_zero_and_one(database):
    columns = {
        "x": [False, False, True, True, True, None],
        "y": [False, True, True, True, False, True],
        "w": [True, True, True, True, False, True],
    }
    types = dict.fromkeys(columns, "BOOLEAN")
    (row,) = database.run(query(LINE, weights="w"), columns, types)
    assert [row["a"], row["b"], row["n"], row["dropped"]] == pytest.approx([0.5, 0.5, 4, 1])
    rows = database.run(export(lsqsym.fit(LINE, {"x": [0, 1], "y": [3, 5]}), "curve.sql"), columns, types)
    assert [row["curve"] for row in rows] == pytest.approx([3, 3, 5, 5, 5, None])


@pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
@pytest.mark.parametrize(("kind", "cell"), [("TEXT", "1"), ("DATE", "2024-03-01")])
def test_typed_columns_of_text_or_dates_are_refused(database, kind, cell):
    with pytest.raises(Exception, match=r"(?i)type|cast"):
        database.run(query(LINE), {"x": [cell], "y": [1]}, {"x": kind})


@pytest.mark.parametrize(
    ("labels", "kind", "cells"),
    [
        ([1, 2, 10], "TEXT", ["1", " 2.0", "10", "100"]),
        ([1, 2, 10], "", ["1", 2.0, 10, "1st"]),
        ([1, 2, 10], "NUMERIC(6, 2)", [1, 2, 10, 1.5]),
        ([0, 0.5, -0.25], "DECIMAL(2, 2)", [0, 0.5, -0.25, 0.05]),
        ([0, 0.1, 2e6, 1234567, 1e-5], "REAL", [-0.0, 0.1, 2e6, 1234567, 1e-5, 0.2]),
        ([float(np.float32(0.1)), 1], "REAL", [float(np.float32(0.1)), 1, 2]),
        ([1 / 3, 1e15, 2.5e-7], "DOUBLE PRECISION", [1 / 3, 1e15, 2.5e-7, 0.33]),
        (["0.50", "1.25"], "DOUBLE PRECISION", [0.5, 1.25, 5]),
        (["0.50", "1.25"], "TEXT", ["0,50", "1.250", "50"]),
        (["007", "012"], "INTEGER", [7, 12, 70]),
        ([2**60, 2**60 + 1], "BIGINT", [2**60, 2**60 + 1, 2**60 + 2]),
        (["1", "v1", "v2.0", "it's"], "TEXT", ["1.0", "v1", "v2.0", "it's", "v1.0"]),
        (["oak", "elm"], "CHAR(8)", ["oak", "elm ", "Oak"]),
        ([False, True], "BOOLEAN", [False, True, None]),
        ([False, True], "INTEGER", [0, 1, 2]),
        ([False, True], "TEXT", ["False", "TRUE", ""]),
        ([0, 1], "BOOLEAN", [False, True, None]),
    ],
)
def test_an_export_finds_a_level_in_a_column_of_any_type(database, labels, kind, cells):
    """The last cell is no level."""
    if not kind and database.name != "sqlite":
        pytest.skip("only SQLite has columns without a type")
    heights = [10.0 * k + 1 for k in range(len(labels))]
    text = export(lsqsym.fit("y = a[g]", {"g": labels * 2, "y": heights * 2}), "curve.sql")
    rows = database.run(text, {"k": range(len(cells)), "g": cells}, {"g": kind})
    assert [row["curve"] for row in sorted(rows, key=itemgetter("k"))] == pytest.approx([*heights, None])


def test_an_export_keeps_apart_levels_that_are_one_number(database):
    labels = ["1.1", "1.10", "7", "007"]
    fit = lsqsym.fit("y = a[g]", {"g": labels * 2, "y": [1, 2, 3, 4] * 2}, levels={"g": labels})
    rows = database.run(export(fit, "curve.sql"), {"g": labels}, {"g": "TEXT"})
    assert [row["g"] for row in sorted(rows, key=itemgetter("curve"))] == labels


@settings(max_examples=10)
@given(digits=st.sets(st.integers(-999_999, 999_999), min_size=2, max_size=5), exponent=st.integers(-8, 8))
def test_an_export_finds_any_number_of_six_digits(database, digits, exponent):
    labels, heights = [float(f"{each}e{exponent}") for each in digits], [*range(len(digits))]
    text = export(lsqsym.fit("y = a[g]", {"g": labels * 2, "y": heights * 2}), "curve.sql")
    for kind in "REAL", "DOUBLE PRECISION", "DECIMAL(30, 10)", "TEXT":
        rows = database.run(text, {"g": labels, "y": heights}, {"g": kind})
        assert [row["curve"] for row in rows] == pytest.approx([row["y"] for row in rows], abs=1e-12)


@pytest.mark.parametrize("degree", [16, 30])
def test_an_export_of_a_high_degree(database, degree):
    x = np.cos(np.arange(90))
    y = 1 + x - x**degree
    rows = database.run(export(lsqsym.fit(f"y = [poly(x, {degree})]", {"x": x, "y": y}), "curve.sql"), {"x": x})
    np.testing.assert_allclose([row["curve"] for row in rows], y, atol=1e-12)


@pytest.mark.parametrize("options", [{"by": ["g", "sensr"]}, {"weights": "sensr"}])
def test_the_data_of_the_check_needs_the_keys_and_the_weights(options):
    data = {"x": [1, 2, 3], "y": [1, 2, 4], "g": ["a", "a", None], "sensor": [1, 1, 1]}
    assert "GROUP BY" in lsqsym.generate(LINE, "sql", table="data", check_on=data, by="g", weights="sensor")
    with pytest.raises(lsqsym.LsqError, match=r"a column sensr.*sensor\?"):
        lsqsym.generate(LINE, "sql", table="data", check_on=data, **options)


@pytest.mark.parametrize("by", [None, "{% if %} {# #}"])
@pytest.mark.parametrize("table", ["readings", 'it\'s {{ 1 / 0 }} \\ "é"'])
def test_a_dbt_model_runs_inside_a_view(database, table, by):
    name, referred = "{{ 1 / 0 }} {% endraw %}", []
    model = lsqsym.generate(f"y = a + b*`{name}`", "sql", table=table, by=by, dbt=True)

    def ref(name):
        referred.append(name)
        return '"data"'

    text = jinja2.Template(model).render(ref=ref)
    assert referred == [table]
    assert "--dbt" in text.partition("\nWITH\n")[0]
    columns = {name: [1, 2, 3], "y": [3, 5, 7], by or "g": [1, 1, 1]}
    (row,) = database.run(text, columns, in_view=True)
    assert [row["a"], row["b"]] == pytest.approx([1, 2])


def test_the_command_in_a_dbt_model_writes_it_again(tmp_path):
    model = lsqsym.generate(LINE, "sql", table="readings", dbt=True)
    assert "FROM {{ ref('readings') }} AS t" in model
    command = shlex.split(model.splitlines()[0].partition(": ")[2])
    subprocess.run([sys.executable, "-m", *command, "-o", tmp_path / "fit.sql"], check=True, capture_output=True)
    assert (tmp_path / "fit.sql").read_text("utf-8") == model


@pytest.mark.parametrize("target", ["numpy", "numba", "c", "js"])
def test_dbt_is_refused_for_other_targets(target):
    with pytest.raises(lsqsym.LsqError, match=r"--dbt does not go with .* the target sql"):
        lsqsym.generate(LINE, target, dbt=True)


@pytest.mark.parametrize("centres", [(0, 20), (0, 14, 28), (0, 10, 20, 30), tuple(range(0, 29, 4))])
def test_peaks_that_barely_overlap(database, centres):
    model = "y = [" + ", ".join(f"exp(-(x - {centre})^2)" for centre in centres) + "]"
    x = np.arange(-4, 65) / 2
    y = 2 + np.sin(2 * x)
    (row,) = database.run(lsqsym.generate(model, "sql", table="data"), {"x": x, "y": y})
    truth = reference([exact(np.exp(-((x - centre) ** 2))) for centre in centres], y.tolist())
    assert 10 < row["digits"] <= truth.digits([row[f"a{k}"] for k in range(len(centres))])
