"""The kernels behind groups and windows: that they do the work themselves, in bounded memory, and are cached."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_promise, exact, reference
from stress import SHAPES, draw_problem

import lsqsym
from lsqsym.fitting.tabulating import batches, one_by_one
from lsqsym.render import frames
from lsqsym.runtime.groups import job

QUADRATIC = "y = a + b*x + c*x^2"
engines = pytest.mark.parametrize("engine", ["numpy", "numba"])
STEPS = np.arange(120)
NOISE = np.random.default_rng(0).normal(size=120)


@pytest.fixture
def alone(monkeypatch):
    """A list that grows whenever a fit is left to the single fit."""
    calls, load = [], batches.load
    monkeypatch.setattr(batches, "load", lambda *arguments: calls.append(arguments) or load(*arguments))
    return calls


def last_fits(model, data, size, **options):
    """The fit of the last rows, as a group and as a window."""
    keyed = data | {"key": np.arange(len(data["y"])) // size}
    tables = lsqsym.fit_groups(model, keyed, "key", **options), lsqsym.fit_rolling(model, data, size, **options)
    return [table.row(-1, named=True) for table in tables]


def assert_fit(row, names, truth):
    errors = np.array([row[f"{name}_se"] for name in names], float)
    assert_promise([row[name] for name in names], errors, row["s_r"], truth, row["digits"])


@engines
@pytest.mark.parametrize(
    ("degree", "x", "y"),
    [
        pytest.param(2, 1.7e9 + STEPS, NOISE, id="timestamps"),
        pytest.param(9, 3 + STEPS / 50, NOISE, id="high degree"),
        pytest.param(3, STEPS / 7, np.polyval([0.1, -2, 0.3, 5], STEPS / 7), id="no noise"),
        pytest.param(2, STEPS, 3.0 * STEPS**2 + 1, id="no residual"),
        pytest.param(1, 2000 + STEPS, 1e7 + STEPS + 1e-7 * NOISE, id="faint noise"),
        pytest.param(2, STEPS * 1e-30, NOISE * 1e60, id="extreme scales"),
    ],
)
def test_the_kernels_solve_hard_problems(alone, engine, degree, x, y):
    weights = 10 ** (3 * NOISE[::-1].clip(-1, 1))
    truth = reference([exact(x[-30:]) ** k for k in range(degree + 1)], y[-30:].tolist(), weights[-30:])
    for row in last_fits(f"y = [poly(x, {degree})]", {"x": x, "y": y, "w": weights}, 30, weights="w", engine=engine):
        assert_fit(row, [f"a{k}" for k in range(degree + 1)], truth)
    assert not alone


@engines
@pytest.mark.parametrize(("x", "y"), [(1.7e9 + STEPS, NOISE), (STEPS / 7, 0.3 + 0.7 * STEPS / 7 + (STEPS / 7) ** 2)])
def test_the_kernels_solve_constrained_problems(alone, engine, x, y):
    exact_x = exact(x[-20:])
    truth = reference([exact_x - 1, exact_x**2], exact(y[-20:]) - 1)
    for row in last_fits(QUADRATIC, {"x": x, "y": y}, 20, subject_to=["a + b = 1"], engine=engine):
        assert_fit(row, "bc", truth)
        assert row["a"] + row["b"] == pytest.approx(1, abs=1e-15 * (1 + abs(row["b"])))
    assert not alone


@engines
@pytest.mark.parametrize(("y", "ridge"), [(NOISE, 2.0), (1 + STEPS / 3, 2.0**-20)])
def test_the_kernels_solve_a_ridge(alone, engine, y, ridge):
    x, response = exact(STEPS[-20:]), exact(y[-20:])
    terms = [[*x**0, 0, 0], [*x, 1, 0], [*x**2, 0, 1]]
    a, b, c = reference(terms, [*response, 0, 0], [1] * 20 + [Fraction(ridge)] * 2).coefficients
    s_r = ((response - a - b * x - c * x * x) ** 2).sum()
    for row in last_fits(QUADRATIC, {"x": STEPS, "y": y}, 20, ridge=ridge, engine=engine):
        assert [row["a"], row["b"], row["c"]] == pytest.approx([float(a), float(b), float(c)], rel=1e-12, abs=0)
        assert (row["s_r"], row["a_se"]) == (pytest.approx(float(s_r), rel=1e-8, abs=0), None)
    assert not alone


@engines
@pytest.mark.parametrize("x", [np.full(120, 0.1), 0.1 + 0.7 * (STEPS % 2)])
def test_the_kernels_know_dependent_terms(alone, engine, x):
    assert {row["status"] for row in last_fits(QUADRATIC, {"x": x, "y": NOISE}, 20, engine=engine)} == {
        "dependent terms"
    }
    assert not alone


@engines
@pytest.mark.parametrize("model", SHAPES)
def test_what_the_kernels_accept_keeps_the_promise(alone, engine, model):
    parsed, accepted = lsqsym.Model(model), 0
    for seed in range(12):
        variables, weights, truth, hardest = draw_problem(model, seed)
        data = dict(zip(parsed.variables, variables, strict=True))
        alone.clear()
        rows = last_fits(model, data, len(variables[0]), weights=weights, engine=engine)
        for row in [] if alone else rows:
            if row["status"] == "ok":
                assert_fit(row, parsed.coefficients, truth)
                accepted += 1
            else:
                assert truth is None or truth.condition > hardest
    assert accepted


@engines
def test_digits_count_timestamps_that_were_rounded_on_the_way_in(engine):
    x = np.where(STEPS < 60, STEPS, 1_700_000_000_000_000_000 + 1_000_003 * STEPS)
    y = STEPS + NOISE
    truth = reference([1, x[-30:].tolist()], y[-30:].tolist())
    for row in last_fits("y = a + b*x", {"x": x, "y": y}, 30, engine=engine):
        assert 1 <= row["digits"] <= truth.digits([row["a"], row["b"]]) < 8
    assert lsqsym.fit_rolling("y = a + b*x", {"x": x, "y": y}, 30, engine=engine)["digits"][59] > 15


@engines
def test_digits_count_one_huge_argument_only_while_it_is_in(engine):
    x = np.where(np.arange(6000) == 1235, 1e12, np.arange(6000) % 7)
    digits = lsqsym.fit_rolling("y = a + b*sin(x)", {"x": x, "y": np.sin(x) + 2}, 3000, engine=engine)["digits"]
    assert digits[2999:4235].max() < 8 < 12 < digits[4235:].min()


@pytest.mark.parametrize("model", ["y = a + b*step(x - 3)", "y = a + b*x"])
def test_an_infinite_value_is_named(model):
    with pytest.raises(lsqsym.LsqError, match="row 8"):
        lsqsym.fit_rolling(model, {"x": np.where(STEPS == 7, np.inf, STEPS % 6), "y": NOISE}, 6)


@engines
@pytest.mark.parametrize("window", [3, 5, 13, 24, 47, 120])
def test_any_cut_into_blocks_and_runs_gives_the_same_fits(monkeypatch, alone, engine, window):
    data = {"x": np.sqrt(STEPS), "y": np.where(STEPS < 50, NOISE, STEPS / 3), "key": np.sqrt(STEPS).astype(int)}

    def tables():
        found = (
            lsqsym.fit_rolling(QUADRATIC, data, window, engine=engine),
            lsqsym.fit_groups(QUADRATIC, data, "key", engine=engine),
        )
        return np.vstack([table["a", "b", "c", "s_r", "r2"].to_numpy() for table in found])

    expected = tables()
    monkeypatch.setattr(job, "_MOST_LANES", 3)
    monkeypatch.setattr(job, "_LONGEST_RUN", 5)
    np.testing.assert_allclose(tables(), expected, rtol=1e-8)
    assert not alone


def test_memory_does_not_grow_with_the_window():
    names = [f"x{k}" for k in range(12)]
    data = dict(zip([*names, "y"], np.random.default_rng(0).normal(size=(13, 60_000)), strict=True))
    tracemalloc.start()
    lsqsym.fit_rolling(f"y = [1, {', '.join(names)}]", data, 40_000, engine="numpy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120e6


def test_machine_code_serves_other_processes_and_models_until_the_runtime_changes(tmp_path):
    shutil.copytree(Path(lsqsym.__file__).parent, tmp_path / "lsqsym", ignore=shutil.ignore_patterns("__pycache__"))

    def compiled_and_answer(model):
        fit = f"lsqsym.fit_groups('{model}', {{'x': [1, 2, 3], 'y': [1, 2, 6], 'k': [0] * 3}}, 'k', engine='numba')"
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
        words = [sys.executable, "-c", f"import lsqsym; print({fit}['a'][0])"]
        output = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True).stdout
        return "data saved" in output, float(output.split()[-1])

    assert compiled_and_answer("y = a") == (True, 3)
    assert compiled_and_answer("y = a + b*x") == (False, -2)
    with (tmp_path / "lsqsym/runtime/pairs.py").open("a") as source:
        source.write("# Changed.\n")
    assert compiled_and_answer("y = a") == (True, 3)


def test_many_cores_do_not_multiply_the_workspace(monkeypatch):
    asked = []
    monkeypatch.setattr(os, "cpu_count", lambda: 256)
    monkeypatch.setattr(batches, "in_threads", lambda work, slabs, threads: asked.append(threads))
    lsqsym.fit_rolling(QUADRATIC, {"x": STEPS, "y": NOISE}, 119, engine="numba")
    assert asked == [6]


def test_ordinary_fits_are_gathered_in_pieces(monkeypatch):
    def table():
        return lsqsym.fit_rolling(QUADRATIC, {"x": STEPS[:20], "y": NOISE[:20]}, 9, level=0.9)

    expected = table()
    monkeypatch.setattr(one_by_one, "_RECORDS_AT_ONCE", 7)
    assert table().equals(expected)


@pytest.mark.parametrize("rows", [0, 1, 40, 41, 120])
def test_a_table_is_written_in_pieces(monkeypatch, rows):
    table = lsqsym.fit_rolling(QUADRATIC, {"x": STEPS, "y": NOISE}, 9, engine="numpy").head(rows)
    monkeypatch.setattr(frames, "_CELLS_AT_ONCE", 40 * table.width)
    for format, whole in ("csv", table.write_csv()), ("json", table.write_json()):
        pieces = [*frames.for_file(table, format)]
        assert (b"".join(pieces).decode(), len(pieces)) == (whole, max(1, -(-rows // 40)))
