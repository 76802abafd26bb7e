"""Categories, splines, bounds, outliers and imperfect errors, each beside its fastest peer."""

import numpy as np
import odrpack
import pandas as pd
import pyfixest
import statsmodels.api as sm
from scipy.interpolate import make_lsq_spline
from scipy.optimize import nnls
from scipy.signal import lfilter
from sklearn.linear_model import HuberRegressor
from timing import against, best, shown, table

import lsqsym

RANDOM = np.random.default_rng(17)


def predictors(rows, count):
    design = RANDOM.normal(size=(count, rows))
    return (
        design.T,
        {f"x{k}": column for k, column in enumerate(design)},
        " + ".join(f"a{k}*x{k}" for k in range(count)),
    )


def categories(rows, levels, kind):
    g, x = RANDOM.integers(min(levels, rows // 4), size=rows), RANDOM.normal(size=rows)
    frame = pd.DataFrame({"g": g, "x": x, "y": np.cos(g) + x + RANDOM.normal(size=rows)})
    frame["g"] = frame.g.astype(kind)
    return lambda: pyfixest.feols("y ~ x | g", frame, vcov="iid"), lambda: lsqsym.fit("y = a[g] + b*x", frame)


def spline(rows, in_order):
    x, size = RANDOM.uniform(0, 10, rows), min(32, rows // 4)
    x = np.sort(x) if in_order else x
    y, breaks = np.sin(x) + RANDOM.normal(size=rows), np.quantile(x, np.linspace(0, 1, size - 2))
    knots, model = np.pad(breaks, 3, "edge"), f"y = [spline(x, {breaks.tolist()})]"

    def peer():
        order = slice(None) if in_order else np.argsort(x)
        return make_lsq_spline(x[order], y[order], knots, method="norm-eq")

    return peer, lambda: lsqsym.fit(model, {"x": x, "y": y})


def bounds(rows):
    design, data, terms = predictors(rows, count := min(20, rows // 4))
    data["y"] = design @ RANDOM.normal(size=count) + RANDOM.normal(size=rows)
    limits = [f"a{k} >= 0" for k in range(count)]
    return lambda: nnls(design, data["y"]), lambda: lsqsym.fit(f"y = {terms}", data, subject_to=limits)


def outliers(rows):
    design, data, terms = predictors(rows, 5)
    data["y"] = design.sum(axis=1) + RANDOM.normal(size=rows) + 20 * (RANDOM.random(rows) < 0.05)
    return lambda: HuberRegressor().fit(design, data["y"]), lambda: lsqsym.fit(f"y = c + {terms}", data, loss="huber")


def serial(rows):
    design, data, terms = predictors(rows, 5)
    data["y"] = design.sum(axis=1) + lfilter([1], [1, -0.6], RANDOM.normal(size=rows))
    design = sm.add_constant(design)
    return lambda: sm.GLSAR(data["y"], design, 1).iterative_fit(), lambda: lsqsym.fit(
        f"y = c + {terms}", data, errors="ar1"
    )


def errors_in_x(rows):
    sx, sy, x = RANDOM.uniform(0.1, 0.3, rows), RANDOM.uniform(0.2, 0.6, rows), RANDOM.uniform(0, 10, rows)
    data = {"x": x + sx * RANDOM.normal(size=rows), "y": 1 + 2 * x + sy * RANDOM.normal(size=rows), "sx": sx, "sy": sy}

    def peer():
        start, weights = np.polyfit(x[:20], data["y"][:20], 1), {"weight_x": sx**-2, "weight_y": sy**-2}
        return odrpack.odr_fit(lambda x, p: p[0] * x + p[1], data["x"], data["y"], start, **weights)

    return peer, lambda: lsqsym.fit("y = a + b*x", data, sigma={"x": "sx", "y": "sy"})


JOBS = {
    "A slope and 50 levels, as text": ("pyfixest", categories, 50, str),
    "The same, as a pandas category": ("pyfixest", categories, 50, "category"),
    "A slope and up to 100,000 levels": ("pyfixest", categories, 100_000, int),
    "A spline of up to 29 pieces, sorted": ("`make_lsq_spline`", spline, True),
    "The same, unsorted": ("The same, with its sort", spline, False),
    "Up to 20 non-negative coefficients": ("`nnls`", bounds),
    "Huber, 5 predictors": ("scikit-learn", outliers),
    "AR(1), 5 predictors": ("`GLSAR`", serial),
    "A line with errors in x": ("odrpack", errors_in_x),
}


def rows():
    for name, (peer_name, job, *arguments) in JOBS.items():
        pairs = [[*map(best, job(count, *arguments))] for count in (40, 2_000, 1_000_000)]
        yield name, peer_name, shown(pairs[-1][0]), *(against(*pair) for pair in pairs[::-1])


def main():
    header = ["Job", "Peer", "Its time, 1,000,000 rows", "lsqsym", "At 2,000 rows", "At 40 rows"]
    table("Other kinds of model", header, rows())
