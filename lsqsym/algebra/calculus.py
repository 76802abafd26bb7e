"""S_r and its derivative, taken once for all models: y = Σ aⱼzⱼ, with any number of terms.

The terms stay opaque here: SymPy would otherwise expand them, which is slow, and unsafe for exp(x - 1000).
"""

from functools import cache
from typing import NamedTuple

import sympy as sp


class Calculus(NamedTuple):
    """What is summed over the rows, as functions of one row's weight w, response y, fitted value and terms z."""

    square: sp.Lambda  # (w, y, fitted), in S_r.
    slope: sp.Lambda  # (w, y, fitted, zₖ), in ∂S_r/∂aₖ.
    entry: sp.Lambda  # (w, zₖ, zⱼ), in the sum that multiplies aⱼ in normal equation k.
    known: sp.Lambda  # (w, zₖ, y), on the right of that equation.


@cache
def differentiate() -> Calculus:
    # The index of summation must differ from the one that we differentiate by, or SymPy is silently wrong.
    j, k, m = sp.symbols("j k m", integer=True)
    a, z = map(sp.IndexedBase, "az")
    w, y, fitted, z_j, z_k = sp.symbols("w y fitted z_j z_k")
    square, model = w * (y - fitted) ** 2, sp.Sum(a[j] * z[j], (j, 0, m))
    slope = square.xreplace({fitted: model}).diff(a[k])
    # k lies between the limits, so a sum over δ(j, k) keeps only its term j = k.
    collapsed = {each: each.function.subs(j, k) for each in slope.atoms(sp.Sum) if each.has(sp.KroneckerDelta)}
    slope = slope.xreplace(collapsed).xreplace({model: fitted, z[k]: z_k})
    halved = sp.expand(slope.xreplace({fitted: a[j] * z_j}) / 2)
    return Calculus(
        sp.Lambda((w, y, fitted), square),
        sp.Lambda((w, y, fitted, z_k), slope),
        sp.Lambda((w, z_k, z_j), halved.coeff(a[j])),
        sp.Lambda((w, z_k, y), -halved.coeff(a[j], 0)),
    )
