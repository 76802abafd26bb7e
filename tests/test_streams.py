"""Accumulators, streamed files and a Dask cluster."""

import os
import pickle
import signal
import subprocess
import sys
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_result, exact, reference
from stress import SHAPES, draw_problem, hold_to_promise

import lsqsym
from lsqsym import LsqError

QUADRATIC = "y = a + b*x + c*x^2"


def timestamps(rows, noise=1.0):
    random = np.random.default_rng(0)
    x = 1.7e9 + np.arange(rows)
    y = np.polyval([2, -1, 3], (x - 1.7e9) / rows) + noise * random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": y, "w": random.integers(0, 4, rows)})


def assert_fit(fit, truth):
    numbers = {name: np.array([*getattr(fit, name).values()]) for name in ("coefficients", "standard_errors")}
    assert_result(SimpleNamespace(**numbers, n=fit.n, s_r=fit.s_r, r2=fit.r2, digits=fit.digits), truth)


def truth_of(frame):
    x = exact(frame.x)
    return reference([1, x, x * x], frame.y.tolist(), frame.w)


@given(st.sampled_from(list(SHAPES)), st.integers(0, 2**32), st.randoms())
def test_any_chunking_and_order_of_merging(model, seed, random):
    module = lsqsym.load(model)

    def fit(*variables, weights):
        cuts = sorted(random.randint(0, len(variables[0])) for _ in range(random.randint(1, 4)))
        parts = []
        for chunk in np.split(np.arange(len(variables[0])), cuts):
            parts.append(module.Accumulator())
            parts[-1].update(
                *(column[chunk] for column in variables), weights=None if weights is None else weights[chunk]
            )
        while len(parts) > 1:
            random.shuffle(parts)
            parts[0].merge(parts.pop())
        return parts[0].result()

    hold_to_promise(fit, draw_problem(model, seed))


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("noise", [1, 1e-6, 0])
def test_the_library_accumulator(engine, noise):
    frame = timestamps(20_000, noise)
    first, second = (lsqsym.Accumulator(QUADRATIC, weights="w", engine=engine) for _ in range(2))
    for chunk in frame[:0], frame[12_000:], frame[:1], {}:
        first.update(chunk)
    second.update(frame[1:12_000])
    for bad in frame[:9].assign(w=-1), frame[:9].assign(y="text"), frame[["x"]]:
        with pytest.raises(LsqError):
            first.update(bad)
    first.merge(pickle.loads(pickle.dumps(second)))
    assert_fit(first.result(), truth_of(frame))


def test_accumulators_of_different_engines_merge():
    frame = timestamps(6000)
    first, second = (lsqsym.Accumulator(QUADRATIC, weights="w", engine=engine) for engine in ("numpy", "numba"))
    first.update(frame[:3000])
    second.update(frame[3000:])
    first.merge(second)
    assert_fit(first.result(), truth_of(frame))
    assert_fit(second.result(), truth_of(frame[3000:]))


def test_accumulators_that_cannot_be_merged_or_solved():
    line, mean = lsqsym.Accumulator("y = a*x"), lsqsym.Accumulator("y = a")
    with pytest.raises(LsqError, match="Too few rows"):
        line.result()
    for each in line, mean:
        each.update({"x": [1], "y": [2]})
    with pytest.raises(LsqError, match="same model"):
        line.merge(mean)
    with pytest.raises(LsqError, match="time_origin"):
        line.update({"x": np.array(["2024-01-01"], "M8[D]"), "y": [2]})


@pytest.mark.parametrize(("model", "options"), [("y = a + b*x", {}), (QUADRATIC, {"ridge": 1})])
def test_an_empty_accumulator_refuses_another_model(model, options):
    empty, other = lsqsym.Accumulator(model, **options), lsqsym.Accumulator(QUADRATIC)
    other.update(timestamps(9))
    with pytest.raises(LsqError, match="same model"):
        empty.merge(other)


def test_an_empty_accumulator_keeps_its_own_options():
    empty, other = lsqsym.Accumulator("y = a", level=0.5, report="q = 2*a"), lsqsym.Accumulator("y = a")
    other.update({"y": [1, 3]})
    empty.merge(other)
    assert (empty.result().level, empty.result().derived["q"]["value"]) == (0.5, 4)


def test_a_model_without_inputs_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    frame = pd.DataFrame({"y": [1.0, 2, 6]})
    frame.to_csv(tmp_path / "data.csv", index=False)
    for data in tmp_path / "data.csv", dd.from_pandas(frame, npartitions=2):
        assert lsqsym.fit("y = a", data).equation == "y = 3"


def test_several_files_are_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    frame = timestamps(9000)
    frame.loc[5, "y"] = np.nan
    frame[:5000].to_csv(tmp_path / "first.csv", index=False)
    frame[5000:].to_parquet(tmp_path / "second.parquet")
    found = lsqsym.fit(QUADRATIC, [tmp_path / "first.csv", tmp_path / "second.parquet"], weights="w")
    assert found.dropped == 1
    assert_fit(found, truth_of(frame.dropna()))


def test_ctrl_c_ends_cleanly(tmp_path):
    words = [sys.executable, "-m", "lsqsym", "fit", "y = a", "-", "--json", "-o", "fit.json"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"y\n" + b"1\n" * 2_000_000)  # More than a pipe holds, so it is being read.
        process.send_signal(signal.SIGINT)
        complaint = process.communicate(timeout=60)[1]
    assert (process.returncode, b"Traceback" in complaint, list(tmp_path.iterdir())) == (130, False, [])


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        yield workers


def test_losing_a_worker_gives_the_same_answer(cluster, tmp_path):
    frame, marker = timestamps(12_000), tmp_path / "died"

    def dies_once(part):
        if part.index[0] == 7000 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    parts = dd.from_pandas(frame, npartitions=12)
    with Client(cluster):
        calm = lsqsym.fit(QUADRATIC, parts, weights="w")
        troubled = lsqsym.fit(QUADRATIC, parts.map_partitions(dies_once, meta=frame[:0]), weights="w")
    assert marker.exists()
    assert troubled.coefficients == calm.coefficients
    assert_fit(calm, truth_of(frame))


def test_files_with_dates_on_a_scheduler(cluster, command, tmp_path):
    (tmp_path / "late.csv").write_text("t,y\n2024-03-01,16\n2024-03-04,22\n")
    (tmp_path / "early.csv").write_text("t,y\n2024-02-27,10\n2024-02-28,12\n")
    done = command("fit", "y = a + b*t", "late.csv", "early.csv", "--scheduler", cluster.scheduler_address, "--json")
    assert pl.read_json(done.stdout.encode())["coefficients"][0] == {"a": 10, "b": 2}, done.stderr
