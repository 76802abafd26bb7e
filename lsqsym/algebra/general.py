"""The normal equations of a whole family of models, with m and n left as symbols."""

from functools import cache

import sympy as sp

from lsqsym.algebra.calculus import COUNT, ROW
from lsqsym.errors import LsqError

FAMILIES = ("multiple", "polynomial", "general")
LAST, K = sp.symbols("m k", integer=True, positive=True)
A = sp.IndexedBase("a")

# The index of summation must differ from the one that we differentiate by, or SymPy is silently wrong.
_J = sp.Dummy("j", integer=True)


class Family:
    """y = Σ aⱼzⱼ for j from `first` to m. The symbols x, z, y and w stand for their values in one row."""

    def __init__(self, kind: str, *, constant: bool = True, weighted: bool = False) -> None:
        if kind not in FAMILIES:
            raise LsqError(f"There is no family {kind}. Choose one of {', '.join(FAMILIES)}.")
        self.kind, self.first = kind, 0 if constant else 1
        self.variable, self.response = sp.Symbol("z" if kind == "general" else "x"), sp.Symbol("y")
        self.weight = sp.Symbol("w") if weighted else sp.S.One

    def term(self, j: sp.Expr | int) -> sp.Expr:
        if self.kind == "polynomial":
            return self.variable**j
        return sp.S.One if j == 0 else sp.IndexedBase(self.variable)[j]

    def entry(self, k: sp.Expr | int, j: sp.Expr | int) -> sp.Expr:
        """The summand that multiplies aⱼ in normal equation k."""
        return self._with_basis(_summands(self.first)[0].subs({K: k, _J: j}, simultaneous=True))

    def known(self, k: sp.Expr | int) -> sp.Expr:
        """The summand on the right of normal equation k."""
        return self._with_basis(_summands(self.first)[1].subs(K, k))

    def _with_basis(self, summand: sp.Expr) -> sp.Expr:
        values = {"y": lambda _: self.response, "w": lambda _: self.weight, "z": self.term}
        known = {each: values[each.base.name](each.indices[0]) for each in summand.atoms(sp.Indexed)}
        return sp.powsimp(summand.xreplace(known))


@cache
def _summands(first: int) -> tuple[sp.Expr, sp.Expr]:
    """Differentiate S_r by aₖ, and return the summands of the matrix entry (k, j) and of the right side."""
    w, y, z = map(sp.IndexedBase, "wyz")
    fitted = sp.Sum(A[_J] * z[_J, ROW], (_J, first, LAST))
    slope = sp.Sum(w[ROW] * (y[ROW] - fitted) ** 2, (ROW, 1, COUNT)).diff(A[K]).function
    # k lies between the limits, so a sum over δ(j, k) keeps only its term j = k.
    collapsed = {each: each.function.subs(_J, K) for each in slope.atoms(sp.Sum) if each.has(sp.KroneckerDelta)}
    halved = sp.expand(slope.xreplace(collapsed).xreplace({fitted: fitted.function}) / 2)
    return halved.coeff(A[_J]), -halved.coeff(A[_J], 0)
