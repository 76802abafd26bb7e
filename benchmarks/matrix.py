"""Every feature at four sizes, beside its fastest peer, with the memory that it takes beyond its data."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import dask.dataframe as dd
import models
import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import scipy.linalg
from processes import LSQSYM, process
from scipy.optimize import curve_fit
from sklearn.linear_model import Ridge
from timing import against, best, extra_megabytes, once, shown, table

import lsqsym

SIZES = 20, 2_000, 200_000, 10_000_000
CUBIC, RANDOM = "y = [poly(x, 3)]", np.random.default_rng()
C_LOOP = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "fit.h"
int main(int count, char **words) {
    long rows = atol(words[count - 1]), repeats = 1 + 200000 / rows;
    fit_state state;
    fit_result result;
    int status = 0;
    clock_t start = clock();
    for (long k = 0; k < repeats; k++) {
        fit_init(&state);
        for (long i = 0; i < rows; i++) fit_add(&state, i * 7919 % 10007 * 1e-3, i * 104729 % 1009 * 1e-3);
        status |= fit_solve(&state, &result);
    }
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / repeats);
    return status;
}
"""


def curve(rows, signal=np.sin):
    x = RANDOM.uniform(0, 10, rows)
    return {"x": x, "y": signal(x) + RANDOM.normal(0, 0.1, rows)}


def lstsq(data):
    design = np.polynomial.polynomial.polyvander(data["x"], 3)
    return scipy.linalg.lstsq(design, data["y"], lapack_driver="gelsy", check_finite=False)


def powers():
    return [(pl.col("x") ** k).alias(f"x{k}") for k in (1, 2, 3)]


def generated(rows, target):
    data, module = curve(rows), lsqsym.load(CUBIC, target, extras=())
    frame = pl.DataFrame(data)
    compiled = partial(frame.select, pds.lin_reg(*powers(), target="y", add_bias=True))
    return compiled if target == "numba" else partial(lstsq, data), partial(module.fit, **data)


def library(rows):
    data = curve(rows)
    return partial(lstsq, data), partial(lsqsym.fit, CUBIC, data)


def picked(rows):
    data = curve(rows) | {"flag": RANDOM.integers(9, size=rows)}

    def peer():
        kept = data["flag"] != 0
        return lstsq({name: data[name][kept] for name in "xy"})

    return peer, partial(lsqsym.fit, CUBIC, data, where="flag != 0")


def constraint(rows):
    data = curve(rows)

    def peer():
        return scipy.linalg.lapack.dgglse(
            np.polynomial.polynomial.polyvander(data["x"], 3), [[1, 1, 0, 0]], data["y"], [1]
        )

    return peer, partial(lsqsym.fit, CUBIC, data, subject_to="a0 + a1 = 1")


def ridge(rows):
    data = curve(rows)
    return lambda: Ridge(0.5).fit(np.vander(data["x"], 4)[:, :3], data["y"]), partial(
        lsqsym.fit, CUBIC, data, ridge=0.5
    )


def search(rows, model, function, truth):
    """The peer starts near the answer, and lsqsym with nothing."""
    data = curve(rows, lambda x: function(x, *truth))
    return partial(curve_fit, function, *data.values(), 1.1 * np.array(truth)), partial(lsqsym.fit, model, data)


def groups(rows):
    frame = pl.DataFrame(curve(rows) | {"key": np.arange(rows) // 100})
    peer = pds.lin_reg(*powers(), target="y", add_bias=True)
    return lambda: frame.group_by("key").agg(peer), partial(lsqsym.fit_groups, CUBIC, frame, "key")


def windows(rows):
    frame, window = pl.DataFrame(curve(rows)), min(100, rows // 2)
    peer = pds.rolling_lin_reg("x", target="y", add_bias=True, window_size=window)
    return partial(frame.select, peer), partial(lsqsym.fit_rolling, "y = a + b*x", frame, window)


def stream(rows, engine):
    data = curve(rows)

    def ours():
        total = lsqsym.Accumulator(CUBIC, engine=engine)
        for start in range(0, rows, 500_000):
            total.update({name: column[start : start + 500_000] for name, column in data.items()})
        return total.result()

    return partial(lstsq, data), ours


def dask(rows):
    frame = dd.from_pandas(pd.DataFrame(curve(rows)), npartitions=2 + rows // 1_000_000)
    x, y = (frame[name].to_dask_array(lengths=True) for name in "xy")

    def peer():
        return da.linalg.lstsq(da.stack([x**k for k in range(4)], axis=1).rechunk({1: -1}), y)[0].compute()

    return peer, partial(lsqsym.fit, CUBIC, frame)


def hinge(x, a, b, c, k):
    return a + b * x + c * np.maximum(x - k, 0)


JOBS = {
    "A cubic, generated NumPy": ("SciPy's `lstsq`", generated, "numpy"),
    "A cubic, generated Numba": ("polars-ds", generated, "numba"),
    "A cubic, `lsqsym.fit`": ("SciPy's `lstsq`", library),
    "With `where`": ("A mask and `lstsq`", picked),
    "With a constraint": ("LAPACK's `gglse`", constraint),
    "With a ridge": ("scikit-learn", ridge),
    "An `Accumulator`": ("`lstsq`, all at once", stream, "numpy"),
    "The same in Numba": ("`lstsq`, all at once", stream, "numba"),
    "A Dask frame": ("Dask's `lstsq`", dask),
    "Groups of 100 rows": ("polars-ds", groups),
    "A line in windows of 100 rows": ("polars-ds", windows),
    "A decay, with no start": (
        "`curve_fit`, from a near start",
        search,
        "y = a*exp(b*x)",
        lambda x, a, b: a * np.exp(b * x),
        (3, -0.4),
    ),
    "A break point, with no start": ("The same", search, "y = a + b*x + c*max(x - k, 0)", hinge, (1, 1, -2, 6)),
    **models.JOBS,
}
OPTIONS = {
    "A cubic": [CUBIC],
    "`--where`, `--weights` and `--save`": [CUBIC, "--where", "g != 0", "--weights", "1/(1 + x)", "--save", "fit.json"],
    "`--subject-to`": [CUBIC, "--subject-to", "a0 >= 1"],
    "`--by`": ["y = a + b*x", "--by", "g"],
    "A category": ["y = a[g] + b*x"],
    "A spline": ["y = [spline(x, 6)]"],
    "`--loss huber`": [CUBIC, "--loss", "huber"],
    "`--errors ar1`": [CUBIC, "--errors", "ar1"],
    "`--sigma x=…`": ["y = a + b*x", "--sigma", "x=0.1", "--sigma", "y=0.1"],
    "A search": ["y = a*sin(w*x)"],
}


def least(function):
    """A slow job is timed once."""
    return first if (first := once(function)) > 3 else best(function, 0.1)


def in_process():
    for name, (peer_name, job, *arguments) in JOBS.items():
        cells = []
        job(SIZES[1], *arguments)[1]()
        for rows in SIZES:
            peer, ours = job(rows, *arguments)
            cells.append(against(least(peer), least(ours)))
        yield name, peer_name, *cells, extra_megabytes(ours)


def in_c(folder):
    (folder / "fit.h").write_text(lsqsym.generate(CUBIC, "c"))
    (folder / "main.c").write_text(C_LOOP)
    subprocess.run(["cc", "-O2", "-march=native", "main.c", "-lm"], cwd=folder, check=True)
    times = (float(subprocess.check_output([folder / "a.out", str(rows)])) for rows in SIZES)
    cells = map(against, (least(partial(lstsq, curve(rows))) for rows in SIZES), times)
    return "A cubic in C, a row at a time", "SciPy's `lstsq`", *cells, "0.0"


def commands(folder):
    for rows in SIZES:
        pl.DataFrame(curve(rows) | {"g": np.arange(rows) % 4}).write_csv(folder / f"{rows}.csv", float_precision=6)
    for name, (model, *words) in OPTIONS.items():
        words = [folder / word if word.endswith(".json") else word for word in words]
        runs = [process(LSQSYM, "fit", model, folder / f"{rows}.csv", *words, repeats=1) for rows in SIZES]
        yield name, *(shown(seconds) for seconds, _ in runs), runs[-1][1]


def main():
    sizes = [f"{rows:,} rows" for rows in SIZES]
    with TemporaryDirectory() as name:
        table(
            "Every feature",
            ["Job", "Peer", *sizes, "Extra MB"],
            (row for part in (in_process(), [in_c(Path(name))]) for row in part),
        )
        table("Through the command", ["Job", *sizes, "Peak MB"], commands(Path(name)))
