"""Correct digits on NIST's certified problems, and the time of the closed form."""

import sys
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
import sympy as sp
from timing import against, once, shown, table

import lsqsym
from lsqsym.algebra import numeric

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))


def digits():
    from nist import MODELS, certified

    for name in MODELS:
        problem = certified(ROOT.parent / "shared", name)
        model, (*inputs, y) = lsqsym.Model(problem.model), problem.variables
        symbols = [*map(sp.Symbol, model.inputs)]
        design = np.column_stack([np.broadcast_to(numeric(term, symbols)(*inputs), len(y)) for term in model.terms])
        found = [lsqsym.load(model).fit(*inputs, y).coefficients]
        found.insert(0, lsqsym.load(model, extras=()).fit(*inputs, y).coefficients)
        with warnings.catch_warnings(action="ignore"):
            found += [np.linalg.lstsq(design, y)[0], sm.OLS(y, design).fit(method="qr").params]
        row = [name, *(f"{problem.digits(each):.1f}" for each in found), "–"]
        if "poly" in problem.model:
            row[-1] = (
                f"{problem.digits(np.polynomial.Polynomial.fit(*inputs, y, len(model.terms) - 1).convert().coef):.1f}"
            )
        yield row


def accuracy():
    if (ROOT.parent / "shared").is_dir():
        header = ["Problem", "Generated NumPy", "With `exact`", "`lstsq`", "statsmodels, QR", "`Polynomial.fit`"]
        table("Correct digits in the worst coefficient", header, digits())


def closed_form():
    ours = once(lambda: lsqsym.derive("y = a + b*x + c*x^2 + d*x^3").closed_form())
    cubic = lsqsym.derive("y = a + b*x + c*x^2 + d*x^3")
    peer = once(lambda: sp.solve(list(cubic.equations), sp.symbols("a b c d")))
    table("A cubic's closed form", ["`sympy.solve`", "lsqsym, from the text"], [[shown(peer), against(peer, ours)]])
