"""The search beside curve_fit and lmfit: digits on NIST's separable problems, and time at 100,000 rows."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import sympy as sp
from timing import against, best, shown, table

from lsqsym import LsqError, Model, fit

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

# A model, the true values, and the starts of the searched ones. The peers' other starts are 20% off.
LARGE = {
    "decay": ("y = a + b*exp(-k*x)", {"a": 1, "b": 3, "k": 0.4}, {"k": 0.3}),
    "two decays": ("y = a*exp(-k*x) + b*exp(-m*x)", {"a": 2, "b": 3, "k": 0.2, "m": 1.5}, {"k": 0.1, "m": 1.0}),
    "peak": (
        "y = a + b*x + c*exp(-((x - m)/s)^2)",
        {"a": 1, "b": 0.1, "c": 3, "m": 4.2, "s": 0.7},
        {"m": 4.0, "s": 1.0},
    ),
    "wave": ("y = a + b*sin(w*x) + c*cos(w*x)", {"a": 1, "b": 2, "c": -1, "w": 3.1}, {"w": 3.0}),
}


def curve_of(text, searched, names):
    return sp.lambdify(sp.symbols(["x", *names]), Model(text, constants=dict.fromkeys(searched)).right, "numpy")


def fitters(text, searched, data, starts):
    """Each one gives the parameters by name, and their standard errors as well. The peers get every start."""
    import lmfit
    from scipy.optimize import curve_fit

    curve = curve_of(text, searched, starts)
    peer = lmfit.Model(curve)

    def ours():
        result = fit(text, data, search={name: starts[name] for name in searched})
        return result.standard_errors and result.coefficients

    return {
        "lsqsym": ours,
        "curve_fit": lambda: dict(zip(starts, curve_fit(curve, *data.values(), [*starts.values()])[0], strict=True)),
        "lmfit": lambda: peer.fit(data["y"], x=data["x"], **starts).best_values,
    }


def digits(fitter, certified):
    try:
        found = fitter()
    except (LsqError, RuntimeError, ValueError):
        return 0.0
    return float(np.clip(-np.log10(max(abs(found[name] / row[2] - 1) for name, row in certified.items())), 0, 11))


def successes(folder):
    from test_search_nist import NIST, read_nist

    scores = []
    for name, (text, searched) in NIST.items():
        data, certified, _ = read_nist(folder / f"{name}.dat")
        both = [fitters(text, searched, data, {each: row[k] for each, row in certified.items()}) for k in (0, 1)]
        scores.append([[digits(each[who], certified) for each in both] for who in both[0]])
        yield [name, *(f"{first:.1f}, {second:.1f}" for first, second in scores[-1])]
    for least in 4, 7:
        yield [f"At least {least} digits, of 24", *(np.array(scores) >= least).sum(axis=(0, 2)).tolist()]


def times(rows):
    random = np.random.default_rng(0)
    for name, (text, truth, searched) in LARGE.items():
        x = np.sort(random.uniform(0, 10, rows))
        data = {"x": x, "y": curve_of(text, searched, truth)(x, *truth.values()) + random.normal(0, 0.1, rows)}
        starts = {each: searched.get(each, 1.2 * value) for each, value in truth.items()}

        def afresh(fitter, y=data["y"]):
            y[0] += 1e-3  # A new answer each time, so that no cache holds it.
            fitter()

        ours, *peers = (best(partial(afresh, fitter)) for fitter in fitters(text, searched, data, starts).values())
        yield [name, against(min(peers), ours), *map(shown, peers)]


def main():
    warnings.simplefilter("ignore")
    names = ["lsqsym", "curve_fit", "lmfit"]
    if (folder := ROOT.parent / "shared/reference/nist-separable").is_dir():
        table("Search: correct digits from NIST's two starts", ["Problem", *names], successes(folder))
    table("Search: 100,000 rows, from a start", ["Model", *names], times(100_000))


if __name__ == "__main__":
    main()
