"""Dose-response curves that share their slope, with no starts, beside lmfit from good ones."""

from functools import partial

import lmfit
import numpy as np
from timing import best, once, shown, table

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


def starts_for(data):
    g, _, y = data.values()
    levels = range(g.max() + 1)
    return lmfit.create_params(b=1.0, **{f"d{k}": y[g == k].max() for k in levels}, **{f"e{k}": 1.0 for k in levels})


def by_lmfit(data):
    """With a loop over the curves, as lmfit's own example of several data sets has."""
    curves = data["y"].reshape(-1, len(DOSES))

    def curve(parameters, k):
        return parameters[f"d{k}"].value / (1 + (DOSES / abs(parameters[f"e{k}"].value)) ** parameters["b"].value)

    def residuals(parameters):
        return np.concatenate([curve(parameters, k) - y for k, y in enumerate(curves)])

    return lmfit.minimize(residuals, starts_for(data))


def by_lmfit_in_arrays(data):
    """With all the residuals in one NumPy expression."""
    g, x, y = data.values()

    def residuals(parameters):
        b, *own = parameters.valuesdict().values()
        d, e = np.reshape(own, (2, -1))
        return d[g] / (1 + (x / np.abs(e[g])) ** b) - y

    return lmfit.minimize(residuals, starts_for(data))


def rows():
    for levels in 4, 96, 960, 9600:
        data = plate(levels)
        ours = best(partial(lsqsym.fit, MODEL, data))
        if levels > MOST_FOR_LMFIT:
            yield [f"{levels:,}", shown(ours), "–", "–", "–"]
            continue
        result = lsqsym.fit(MODEL, data)
        assert result.s_r <= by_lmfit(data).chisqr * (1 + 1e-9)
        intervals = once(partial(getattr, result, "confidence_intervals"))
        peers = (best(partial(peer, data)) for peer in (by_lmfit, by_lmfit_in_arrays))
        yield [levels, shown(ours), shown(intervals), *(f"{shown(peer)} ({peer / ours:.2g}×)" for peer in peers)]


def main():
    table(
        "A curve for each level",
        ["Levels", "`lsqsym.fit`", "Every interval", "lmfit, by curve", "lmfit, in arrays"],
        rows(),
    )
