"""A result is data: another process loads it, and gets the same answers, however the rows came in."""

import io
import pickle
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import ROOT
from distributed import LocalCluster

import lsqsym
from lsqsym import LsqError

LINE, DECAY = "y = a + b*x", "y = a + b*exp(-k*x)"
QUESTIONS = {
    "report": lambda fit: fit.to_dict(),
    "page": lambda fit: fit._repr_html_(),
    "interval": lambda fit: np.array(fit.interval([1.5, 7], "confidence")).tolist(),
    "derivative": lambda fit: fit.derivative([1.5, 7]).tolist(),
    "export": lambda fit: lsqsym.export(fit, "curve.py"),
}
OF_ROWS = {
    "residuals": lambda fit: np.nan_to_num(fit.residuals[:50]).tolist(),
    "leverage": lambda fit: np.nan_to_num(fit.leverage[:50]).tolist(),
    "robust": lambda fit: fit.stating(errors="hc3").standard_errors,
}


def answers(subject):
    if hasattr(subject, "fits"):
        return {"report": subject.to_dict(), "page": subject._repr_html_()}
    found = {name: ask(subject) for name, ask in QUESTIONS.items()}
    for name, ask in OF_ROWS.items():
        try:
            found[name] = ask(subject)
        except LsqError as error:
            found[name] = str(error)
    return found


def answers_elsewhere(pickled):
    """From a new process, which has loaded no model."""
    script = """
import pickle, sys
subjects = pickle.load(sys.stdin.buffer)
from test_pickling import answers
pickle.dump({name: answers(subject) for name, subject in subjects.items()}, sys.stdout.buffer)
"""
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, cwd=ROOT / "tests")
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def sample(rows=40):
    random = np.random.default_rng(0)
    x = random.uniform(0, 5, rows).round(3)
    y = (1 + 3 * np.exp(-0.7 * x) + random.normal(0, 0.05, rows)).round(3)
    return pd.DataFrame({"x": x, "y": np.where(np.arange(rows) == 3, np.nan, y), "w": random.integers(1, 4, rows)})


def streamed(data, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
        return lsqsym.fit(LINE, data, **options)


def piped(frame):
    return io.TextIOWrapper(io.BytesIO(frame.to_csv(index=False).encode()))


def test_fits_that_keep_their_rows(tmp_path, monkeypatch):
    frame, long = sample(), sample(70_000).dropna().to_numpy()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", piped(frame))
    frame.to_csv("data.csv", index=False)
    frame.to_csv("wide.csv", index=False, encoding="utf-16")
    frame.to_parquet("data.parquet")
    frame.to_excel("data.xlsx", index=False)
    dates = frame.assign(x=pd.date_range("2024-01-01", periods=len(frame)))
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        on_cluster = lsqsym.fit(LINE, ["data.csv", "data.parquet"], scheduler=cluster.scheduler_address)
    fits = {
        "arrays": lsqsym.fit(LINE, {"x": frame.x.to_numpy(), "y": frame.y.tolist()}, weights=frame.w.tolist()),
        "long arrays": lsqsym.fit(LINE, {"x": long[:, 0], "y": long[:, 1]}),
        "pandas": lsqsym.fit(LINE, dates, errors="hac", level=0.9, report="q = abs(1 - a)/b"),
        "polars": lsqsym.fit("y = [poly(x, 2)]", pl.from_pandas(frame), subject_to="a0 = 4", sigma="w"),
        "as written": lsqsym.fit("y = a + b*abs(6 - 2*x) + c*max(1 - x, 0) + d*where(x < 2, x, 0)", frame),
        "files": lsqsym.fit(LINE, ["data.csv", "data.parquet", "data.xlsx"]),
        "standard input": lsqsym.fit(LINE, "-"),
        "streamed": streamed(["data.csv", "wide.csv", "data.parquet", "data.xlsx"], weights="w"),
        "cluster": on_cluster,
        "search": lsqsym.fit(DECAY, frame, search={"k": 1}, sigma="w"),
        "search of a wave": lsqsym.fit("y = a + b*sin(1 - k*x)", frame, search={"k": (0.2, 1)}),
        "search on Dask": lsqsym.fit(DECAY, dd.from_pandas(frame, npartitions=2), search={"k": 1}),
        "exact": lsqsym.fit(LINE, "data.csv", exact=True, weights="w", report="q = a/b"),
        "comparison": lsqsym.compare("data.csv", LINE, "y = [poly(x, 2)]", DECAY, search={"k": 1}),
    }
    pickled = pickle.dumps(fits)
    expected = {name: answers(fit) for name, fit in fits.items()}
    assert all(isinstance(each.get("residuals", []), list) for each in expected.values())
    del fits  # With it go its temporary files.
    found = answers_elsewhere(pickled)
    for name in expected:
        assert found[name] == expected[name], name


def test_fits_whose_rows_are_gone(tmp_path, monkeypatch):
    frame, path = sample(), tmp_path / "data.csv"
    frame.to_csv(path, index=False)
    monkeypatch.setattr("sys.stdin", piped(frame))
    total = lsqsym.Accumulator(LINE, level=0.9)
    total.update(frame)
    fits = {
        "keeps only sums": total.result(),
        "leaves its Dask frame": lsqsym.fit(LINE, dd.from_pandas(frame, npartitions=2).map_partitions(lambda f: f)),
        "Cannot read standard input": streamed("-"),
        "data.csv: No such file": streamed(path),
    }
    pickled = pickle.dumps(fits)
    expected = {name: answers(fit) for name, fit in fits.items()}
    del fits
    path.unlink()
    for cause, found in answers_elsewhere(pickled).items():
        assert [found[name] for name in QUESTIONS] == [expected[cause][name] for name in QUESTIONS], cause
        assert all(cause in found[name] for name in OF_ROWS)


def test_rows_that_changed_before_pickling_stay_refused():
    x = np.arange(70_000.0)
    fit = lsqsym.fit(LINE, {"x": x, "y": np.cos(x)})
    x[5] = -1
    with pytest.raises(LsqError, match="changed since the fit"):
        _ = pickle.loads(pickle.dumps(fit)).residuals


@pytest.mark.parametrize(
    "text", ["abs(2 - 3*y) = a*min(x, 1, z) + abs(-x)", "y = [chebyshev(2*x - 1, 22)]", "y = a*step(1 - x)/365.25"]
)
def test_a_model_loads_as_it_was_written(text):
    model = lsqsym.Model(text)
    loaded = pickle.loads(pickle.dumps(model))
    assert (loaded, hash(loaded), str(loaded)) == (model, hash(model), str(model))
