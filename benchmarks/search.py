"""The search beside SciPy's curve_fit and lmfit: successes on NIST's separable problems, and time at 100,000 rows.

Run: python benchmarks/search.py [FOLDER of NIST's .dat files]
"""

import re
import sys
import warnings
from pathlib import Path

import numpy as np
import sympy as sp

from lsqsym import LsqError, Model
from lsqsym.fitting.search import solve_search

WAVES = "b1 + b2*cos(2*pi*x/12) + b3*sin(2*pi*x/12) + b5*cos(2*pi*x/b4) + b6*sin(2*pi*x/b4)"
# Each problem's model, and the parameters in which it is not linear.
NIST = {
    "BoxBOD": ("y = b1*(1 - exp(-b2*x))", ["b2"]),
    "DanWood": ("y = b1*x^b2", ["b2"]),
    "ENSO": (f"y = {WAVES} + b8*cos(2*pi*x/b7) + b9*sin(2*pi*x/b7)", ["b4", "b7"]),
    "Eckerle4": ("y = b1/b2*exp(-0.5*((x - b3)/b2)^2)", ["b2", "b3"]),
    "Gauss1": (
        "y = b1*exp(-b2*x) + b3*exp(-(x - b4)^2/b5^2) + b6*exp(-(x - b7)^2/b8^2)",
        ["b2", "b4", "b5", "b7", "b8"],
    ),
    "Kirby2": ("y = (b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)", ["b4", "b5"]),
    "Lanczos3": ("y = b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)", ["b2", "b4", "b6"]),
    "MGH17": ("y = b1 + b2*exp(-x*b4) + b3*exp(-x*b5)", ["b4", "b5"]),
    "Misra1a": ("y = b1*(1 - exp(-b2*x))", ["b2"]),
    "Rat42": ("y = b1/(1 + exp(b2 - b3*x))", ["b2", "b3"]),
    "Roszman1": ("y = b1 - b2*x - atan(b3/(x - b4))/pi", ["b3", "b4"]),
    "Thurber": ("y = (b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)", ["b5", "b6", "b7"]),
}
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


def read_nist(path):
    """The columns, each parameter's two starts, certified value and deviation, and the certified S_r."""
    text = path.read_text()
    table = {name: [*map(float, rest.split())] for name, rest in re.findall(r"(?m)^ +(b\d) =((?: +\S+){4})", text)}
    y, x = np.loadtxt(text.splitlines()[60:]).T
    return {"x": x, "y": y}, table, float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])


def curve_of(text, searched, names):
    return sp.lambdify(sp.symbols(["x", *names]), Model(text, constants=dict.fromkeys(searched)).right, "numpy")


def fitters(text, searched, data, starts):
    """Each one gives the parameters by name, and their standard errors as well. The peers get every start."""
    import lmfit
    from scipy.optimize import curve_fit

    curve = curve_of(text, searched, starts)
    peer = lmfit.Model(curve)

    def ours():
        result = solve_search(text, data, {name: starts[name] for name in searched})
        return result.standard_errors and result.coefficients

    return {
        "lsqsym": ours,
        "curve_fit": lambda: dict(zip(starts, curve_fit(curve, *data.values(), [*starts.values()])[0], strict=True)),
        "lmfit": lambda: peer.fit(data["y"], x=data["x"], **starts).best_values,
    }


def digits(fitter, table):
    try:
        found = fitter()
    except (LsqError, RuntimeError, ValueError):
        return 0.0
    return float(np.clip(-np.log10(max(abs(found[name] / row[2] - 1) for name, row in table.items())), 0, 11))


def successes(folder):
    print("| Digits from starts 1, 2 | lsqsym | curve_fit | lmfit |\n|---|---|---|---|")
    scores = []
    for name, (text, searched) in NIST.items():
        data, table, _ = read_nist(folder / f"{name}.dat")
        both = [fitters(text, searched, data, {each: row[k] for each, row in table.items()}) for k in (0, 1)]
        scores.append([[digits(each[who], table) for each in both] for who in both[0]])
        print(f"| {name} |", *(f"{first:.1f}, {second:.1f} |" for first, second in scores[-1]))
    for least in 4, 7:
        print(f"| At least {least} digits, of 24 |", *(f"{n} |" for n in (np.array(scores) >= least).sum(axis=(0, 2))))


def times(rows=100_000):
    from timing import best

    print(f"\n| Milliseconds, {rows:,} rows | lsqsym | curve_fit | lmfit | Speed-up |\n|---|---|---|---|---|")
    random = np.random.default_rng(0)
    for name, (text, truth, searched) in LARGE.items():
        x = np.sort(random.uniform(0, 10, rows))
        data = {"x": x, "y": curve_of(text, searched, truth)(x, *truth.values()) + random.normal(0, 0.1, rows)}
        starts = {each: searched.get(each, 1.2 * value) for each, value in truth.items()}
        ours, *peers = (1000 * best(fitter) for fitter in fitters(text, searched, data, starts).values())
        print(f"| {name} |", *(f"{each:.1f} |" for each in (ours, *peers)), f"{min(peers) / ours:.1f}× |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        successes(Path(sys.argv[1]))
    times()
