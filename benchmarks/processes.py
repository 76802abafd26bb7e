"""Whole processes: the command beside the scripts that people would write instead."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from timing import against, shown, table

MODEL = "y = a + b*x + c*x^2"
LSQSYM = str(Path(sys.executable).with_name("lsqsym"))
STATSMODELS = """
import sys, pandas, statsmodels.api as sm
data = pandas.read_csv(sys.argv[1])
print(sm.OLS(data.y, sm.add_constant(pandas.DataFrame({"x": data.x, "x2": data.x**2}))).fit().summary())
"""
POLARS = """
import sys, polars as pl, polars_ds as pds
terms = pl.col("x"), (pl.col("x") ** 2).alias("x2")
print(pl.read_csv(sys.argv[1]).select(pds.lin_reg_report(*terms, target="y", add_bias=True)))
"""
FIRST_CALL = "import lsqsym, numpy as np; lsqsym.load('y = [poly(x, 3)]', 'numba').fit(*np.random.rand(2, 5000))"
# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*words, repeats=3, **environment):
    """The least time, and the peak memory in MB."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        peak = subprocess.check_output(
            [sys.executable, "-S", "-c", MEASURE, *map(str, words)], env=os.environ | environment
        )
        times.append(time.perf_counter() - start)
    return min(times), int(peak) // 1024


def frame(rows):
    random = np.random.default_rng()
    x = random.uniform(0, 10, rows)
    return pl.DataFrame({"x": x, "y": np.sin(x) + random.normal(size=rows)}).with_columns(pl.all().round(6))


def fits(folder):
    for rows in 20, 2_000, 200_000, 10_000_000:
        frame(rows).write_csv(path := folder / "data.csv")
        (ours, memory), (pandas, _) = (
            process(LSQSYM, "fit", MODEL, path),
            process(sys.executable, "-c", STATSMODELS, path),
        )
        yield rows, shown(pandas), against(pandas, ours), shown(process(sys.executable, "-c", POLARS, path)[0]), memory


def streams(folder):
    part = frame(10_000_000)
    for copies in 1, 10:
        with (folder / "long.csv").open("wb") as file:
            for copy in range(copies):
                part.write_csv(file, include_header=not copy)
        pl.concat([part] * copies).write_parquet(folder / "long.parquet")
        for name in "long.csv", "long.parquet":
            seconds, memory = process(LSQSYM, "fit", MODEL, folder / name, repeats=1)
            yield name.removeprefix("long."), copies * len(part), shown(seconds), memory


def others(folder):
    frame(20).write_csv(path := folder / "data.csv")
    jobs = {
        "`lsqsym --help`": ["--help"],
        "`derive`, degree 10 with 20 rows": ["derive", "y = [poly(x, 10)]", path, "--route", "all"],
        "`exercise`, 30 quadratics with keys": ["exercise", MODEL, "--count", "30", "--key", folder / "keys.tex"],
        "`generate`, a cubic": ["generate", "y = [poly(x, 3)]"],
        "`generate`, degree 20": ["generate", "y = [poly(x, 20)]"],
        "`generate`, 5 predictors": ["generate", f"y = [1, {', '.join(f'x{k}' for k in range(5))}]"],
        "`generate`, 50 predictors": ["generate", f"y = [1, {', '.join(f'x{k}' for k in range(50))}]"],
        "`generate --target c`, a cubic": ["generate", "y = [poly(x, 3)]", "--target", "c"],
    }
    for label, words in jobs.items():
        yield label, shown(process(LSQSYM, *words, repeats=2)[0])
    for label in "A first Numba fit, compiling", "A first Numba fit, from the disk cache":
        yield label, shown(process(sys.executable, "-c", FIRST_CALL, repeats=1, XDG_CACHE_HOME=str(folder))[0])


def commands():
    with TemporaryDirectory() as name:
        header = ["Rows", "pandas and statsmodels", "`lsqsym fit`", "Polars and polars-ds", "Our peak MB"]
        table("A quadratic from a CSV file, as whole processes", header, fits(Path(name)))
        table("Other commands", ["Job", "Time"], others(Path(name)))


def large_files():
    with TemporaryDirectory() as name:
        table("Streamed files", ["Format", "Rows", "Time", "Peak MB"], streams(Path(name)))
