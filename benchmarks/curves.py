"""Curves of the usual families, in any units, drawn at random and fitted with no start."""

import warnings
from contextlib import suppress

import numpy as np
import sympy as sp
from scipy.optimize import curve_fit, least_squares
from timing import once, shown, table

from lsqsym import LsqError, Model, fit

# Each model, and its unknowns for x from 0 to X and y of about Y. u(low, high) draws by ratio, and s() draws a sign.
FAMILIES = {
    "y = a*exp(b*x)": lambda X, Y, u, s: {"a": Y, "b": s() * u(0.5, 8) / X},
    "y = c + a*exp(-x/T)": lambda X, Y, u, s: {"c": s() * Y, "a": s() * u(0.5, 2) * Y, "T": u(0.05, 0.7) * X},
    "y = a*x^b": lambda X, Y, u, s: {"b": (b := s() * u(0.3, 3)), "a": Y / X**b},
    "y = a*x/(b + x)": lambda X, Y, u, s: {"a": Y, "b": u(0.02, 1) * X},
    "y = a*x^n/(K^n + x^n)": lambda X, Y, u, s: {"a": Y, "n": u(0.8, 5), "K": u(0.1, 0.6) * X},
    "y = c + a/(1 + exp(-k*(x - m)))": lambda X, Y, u, s: {
        "c": s() * Y,
        "a": Y,
        "k": u(8, 50) / X,
        "m": u(0.2, 0.8) * X,
    },
    "y = a/(1 + b*exp(-k*x))": lambda X, Y, u, s: {"a": Y, "b": u(3, 300), "k": u(7, 20) / X},
    "y = c + a*exp(-(x - m)^2/(2*w^2))": lambda X, Y, u, s: {
        "c": Y,
        "a": s() * Y,
        "m": u(0.1, 0.9) * X,
        "w": u(0.02, 0.2) * X,
    },
    "y = a/(1 + ((x - m)/w)^2) + b*exp(-((x - n)/v)^2)": lambda X, Y, u, s: {
        **{"a": Y, "m": u(0.15, 0.4) * X, "w": u(0.02, 0.1) * X},
        **{"b": u(0.3, 3) * Y, "n": u(0.55, 0.85) * X, "v": u(0.03, 0.1) * X},
    },
    "y = a*exp(-k*x) + b*exp(-m*x)": lambda X, Y, u, s: {
        "a": Y,
        "k": u(1, 3) / X,
        "b": s() * u(0.5, 3) * Y,
        "m": u(10, 30) / X,
    },
    "y = (a + b*x)/(1 + c*x + d*x^2)": lambda X, Y, u, s: {
        "a": Y,
        "b": s() * u(3, 20) * Y / X,
        "c": u(0.5, 3) / X,
        "d": u(5, 50) / X**2,
    },
    "y = c + a*sin(2*pi*x/T) + b*cos(2*pi*x/T)": lambda X, Y, u, s: {
        "c": Y,
        "a": s() * Y,
        "b": u(0.1, 2) * Y,
        "T": u(0.07, 1) * X,
    },
    "y = a*exp(-k*x)*sin(w*x + p)": lambda X, Y, u, s: {"a": Y, "k": u(0.5, 4) / X, "w": u(10, 80) / X, "p": u(0.1, 6)},
}
# The search was not developed on these. If it is ever changed to suit one of them, that one belongs above.
HELD_OUT = {
    "y = a*(1 + d*cos(v*x))*sin(w*x + p)": lambda X, Y, u, s: {
        **{"a": Y, "d": u(0.3, 0.9), "v": u(5, 15) / X},
        **{"w": u(30, 70) / X, "p": u(0.1, 6)},
    },
    "y = a*x^n*exp(-k*x)": lambda X, Y, u, s: {"n": (n := u(0.5, 4)), "a": Y / X**n, "k": u(4, 15) / X},
    "y = d + a/(1 + (x/c)^b)^g": lambda X, Y, u, s: {
        **{"d": s() * Y, "a": Y},
        **{"c": u(0.15, 0.4) * X, "b": u(3, 6), "g": u(0.5, 1.5)},
    },
    "y = a*x/(K + x) + b*x^n/(L^n + x^n)": lambda X, Y, u, s: {
        **{"a": Y, "K": u(0.02, 0.08) * X},
        **{"b": s() * u(0.4, 2) * Y, "L": u(0.4, 0.7) * X, "n": u(5, 10)},
    },
    "y = c + a*exp(-(x - m)/s - exp(-(x - m)/s))": lambda X, Y, u, s: {
        **{"c": Y, "a": s() * Y},
        **{"m": u(0.2, 0.7) * X, "s": u(0.03, 0.15) * X},
    },
    "y = c + a/(1 + ((x - m)/w)^2)^n": lambda X, Y, u, s: {
        **{"c": Y, "a": Y},
        **{"m": u(0.3, 0.7) * X, "w": u(0.05, 0.12) * X, "n": u(0.7, 2)},
    },
    "y = a*atan((x - m)/s) + b*exp(-((x - n)/v)^2) + c": lambda X, Y, u, s: {
        **{"a": Y, "m": u(0.2, 0.4) * X, "s": u(0.03, 0.1) * X},
        **{"b": s() * u(0.5, 3) * Y, "n": u(0.55, 0.8) * X, "v": u(0.04, 0.1) * X, "c": Y},
    },
    "y = c + a/(1 + ((x - m)/w)^2) + b/(1 + ((x - n)/w)^2) + d/(1 + ((x - r)/w)^2)": lambda X, Y, u, s: {
        **{"c": Y, "a": -u(0.3, 1) * Y, "b": -u(0.3, 1) * Y, "d": -u(0.3, 1) * Y},
        **{"m": u(0.2, 0.35) * X, "n": u(0.43, 0.55) * X, "r": u(0.63, 0.8) * X, "w": u(0.025, 0.06) * X},
    },
    "y = c + a*x^b + d*cos(2*pi*(x - s)/T)": lambda X, Y, u, s: {
        **{"c": Y, "b": (b := u(0.4, 3)), "a": Y / X**b},
        **{"d": u(0.05, 0.5) * Y, "s": u(0.01, 0.1) * X, "T": u(0.08, 0.4) * X},
    },
    "y = c + a*tanh(b*sin(w*x + p))": lambda X, Y, u, s: {
        **{"c": Y, "a": Y},
        **{"b": u(1.5, 4), "w": u(8, 40) / X, "p": u(0.1, 6)},
    },
    "y = c + a*exp(-k*max(x - m, 0))": lambda X, Y, u, s: {
        **{"c": Y, "a": s() * Y},
        **{"k": u(3, 15) / X, "m": u(0.15, 0.5) * X},
    },
}
HELD_OUT_ROWS = (50, 500, 5000)


def drawn(text, random, rows=None):
    """The curve as a function, the rows, and the lowest S_r near the truth."""

    def by_ratio(low, high):
        return low * (high / low) ** random.random()

    span, size = by_ratio(1e-9, 1e9), by_ratio(1e-9, 1e9)
    rows = rows or int(by_ratio(40, 400))
    truth = (FAMILIES | HELD_OUT)[text](span, size, by_ratio, lambda: random.choice([-1, 1]))
    curve, values = sp.lambdify(sp.symbols(["x", *truth]), Model(text).right), np.array([*truth.values()])
    x = span * (np.linspace(0.01, 1, rows) if random.random() < 0.5 else random.uniform(0.01, 1, rows))
    y = curve(x, *values)
    y = y + by_ratio(1e-3, 0.05) * y.std() * random.normal(size=rows)
    near = least_squares(
        lambda shares: (curve(x, *shares * values) - y) / y.std(), values * 0 + 1, xtol=1e-14, ftol=1e-14
    )
    return curve, len(values), x, y, 2 * near.cost * y.var()


def outcomes(text, random, rows=None):
    """Whether each fitter reached the minimum, and our time."""
    (curve, size, x, y, lowest), found = drawn(text, random, rows), [np.inf, np.inf]

    def ours():
        with suppress(LsqError):
            found[0] = fit(text, {"x": x, "y": y}).s_r

    seconds = once(ours)
    with suppress(RuntimeError, ValueError):
        found[1] = np.sum((curve(x, *curve_fit(curve, x, y, np.ones(size))[0]) - y) ** 2)
    return *(each <= lowest * (1 + 1e-6) for each in found), seconds


def summaries(families, count, rows=None):
    random, every = np.random.default_rng(), []
    for k, text in enumerate(families):
        results = [outcomes(text, random, rows) for _ in range(k, count, len(families))]
        every += results
        yield summary(f"`{text}`", results)
    yield summary("All", every)


def summary(label, results):
    ours, peer, seconds = np.transpose(results)
    return label, len(results), int(ours.sum()), int(peer.sum()), shown(np.median(seconds))


def main(count=500):
    warnings.simplefilter("ignore")
    headers = ["Model", "Problems", "lsqsym", "curve_fit", "Our median time"]
    table("Drawn curves with no start: true minima", headers, summaries(FAMILIES, count))
    for rows in HELD_OUT_ROWS:
        table(f"Held-out families, {rows:,} rows: true minima", headers, summaries(HELD_OUT, count, rows))
