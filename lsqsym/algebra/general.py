"""The normal equations of a whole family of models, with m and n left as symbols."""

import sympy as sp

from lsqsym.algebra.calculus import differentiate
from lsqsym.errors import LsqError

FAMILIES = ("multiple", "polynomial", "general")
LAST, K = sp.symbols("m k", integer=True, positive=True)
A = sp.IndexedBase("a")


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
        return sp.powsimp(differentiate().entry(self.weight, self.term(k), self.term(j)))

    def known(self, k: sp.Expr | int) -> sp.Expr:
        """The summand on the right of normal equation k."""
        return differentiate().known(self.weight, self.term(k), self.response)
