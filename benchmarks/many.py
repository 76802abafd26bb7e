"""Groups, windows and many responses."""

from functools import partial

import numpy as np
import polars as pl
import polars_ds as pds
import polars_ols
from timing import against, best, shown, table

import lsqsym

MODEL, ROWS = "y = a + b*x + c*x^2", 1_000_000
TERMS = [pl.col("x"), (pl.col("x") ** 2).alias("x2")]


def rows():
    random = np.random.default_rng()
    x, keys = random.uniform(0, 10, ROWS), np.arange(ROWS) // 50
    y = np.sin(x) + random.normal(size=ROWS)

    def loop(size, count):
        """Timed on 2,000 fits, and scaled."""
        return best(lambda: [np.polyfit(x[k : k + size], y[k : k + size], 2) for k in range(2000)]) * count / 2000

    def line(label, peer, looped, run):
        return (
            label,
            shown(peer),
            against(peer, best(lambda: run("numba"))),
            shown(looped),
            against(looped, best(lambda: run("numpy"))),
        )

    for label, key in ("sorted", keys), ("shuffled", random.permutation(keys)):
        frame = pl.DataFrame({"x": x, "y": y, "key": key})
        peer = best(lambda frame=frame: frame.group_by("key").agg(pds.lin_reg(*TERMS, target="y", add_bias=True)))
        yield line(
            f"20,000 groups of 50, {label}",
            peer,
            loop(50, 20_000),
            lambda engine, frame=frame: lsqsym.fit_groups(MODEL, frame, "key", engine=engine),
        )
    for window in 100, 10_000:
        options = polars_ols.RollingKwargs(window_size=window)
        peers = [
            pds.rolling_lin_reg(*TERMS, target="y", add_bias=True, window_size=window),
            polars_ols.compute_rolling_least_squares(
                "y", *TERMS, add_intercept=True, mode="coefficients", rolling_kwargs=options
            ),
        ]
        peer = min(best(lambda each=each: frame.select(each)) for each in peers)
        yield line(
            f"Windows of {window:,}",
            peer,
            loop(window, ROWS),
            lambda engine, window=window: lsqsym.fit_rolling(MODEL, frame, window, engine=engine),
        )


def harder():
    """Data without noise needs a second pass, and a constraint needs a transform of the sums."""
    random = np.random.default_rng()
    x = random.uniform(0, 10, ROWS)
    clean = pl.DataFrame({"x": x, "y": 1.1 + 0.3 * x - 0.7 * x * x, "key": np.arange(ROWS) // 50})
    noisy = clean.with_columns(pl.col("y") + random.normal(size=ROWS))
    jobs = ("20,000 groups of 50", lsqsym.fit_groups, "key"), ("Windows of 100", lsqsym.fit_rolling, 100)
    for case, frame, options in ("no noise", clean, {}), ("a + b = 1", noisy, {"subject_to": ["a + b = 1"]}):
        for label, fit, argument in jobs:
            runs = (partial(fit, MODEL, frame, argument, engine=engine, **options) for engine in ("numba", "numpy"))
            yield f"{label}, {case}", *(shown(best(run)) for run in runs)


def batches():
    table(
        "Many quadratics on 1,000,000 rows",
        ["Job", "Fastest Polars peer", "Numba", "Loop over `polyfit`", "NumPy"],
        rows(),
    )
    table("The same without noise, and under a constraint", ["Job", "Numba", "NumPy"], harder())
