"""Dose-response curves that share their slope, with no starts, beside lmfit from good ones."""

from functools import partial

import lmfit
import numpy as np
from timing import against, best, once, shown, table

import lsqsym

MODEL = "y = d[g]/(1 + (x/e[g])^b)"
DOSES = np.geomspace(0.01, 100, 12)
MOST_FOR_LMFIT = 96  # Its time grows with the cube of the levels.


def plate(levels):
    random = np.random.default_rng(0)
    g = np.arange(levels).repeat(len(DOSES))
    x = np.tile(DOSES, levels)
    tops = random.uniform(60, 120, levels)
    middles = random.lognormal(0, 1, levels)
    return {"g": g, "x": x, "y": random.normal(tops[g] / (1 + (x / middles[g]) ** 1.3), 2)}


def by_lmfit(data):
    """Its residuals are one NumPy expression, which is quicker than the usual loop over the curves."""
    g, x, y = data.values()
    levels = g.max() + 1
    starts = {"b": 1.0, **{f"d{k}": y[g == k].max() for k in range(levels)}, **{f"e{k}": 1.0 for k in range(levels)}}

    def residuals(parameters):
        b, *own = parameters.valuesdict().values()
        d, e = np.reshape(own, (2, levels))
        return d[g] / (1 + (x / np.abs(e[g])) ** b) - y

    return lmfit.minimize(residuals, lmfit.create_params(**starts))


def rows():
    for levels in 4, 96, 960, 9600:
        data = plate(levels)
        ours = best(partial(lsqsym.fit, MODEL, data))
        if levels > MOST_FOR_LMFIT:
            yield [f"{levels:,}", "–", shown(ours), "–"]
            continue
        result = lsqsym.fit(MODEL, data)
        assert result.s_r <= by_lmfit(data).chisqr * (1 + 1e-9)
        peer = best(partial(by_lmfit, data))
        yield [levels, shown(peer), against(peer, ours), shown(once(partial(getattr, result, "confidence_intervals")))]


def main():
    table("A curve for each level", ["Levels", "lmfit", "`lsqsym.fit`", "Every interval"], rows())
