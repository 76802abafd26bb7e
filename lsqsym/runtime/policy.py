"""The precision policy: sum in doubles, again in a better basis, and at last exactly."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, localcontext
from typing import TypeVar

import numpy as np

from lsqsym.runtime.exact import decimals, exact_inverse, exact_sums
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import BLOCK, FitError, Rows

Outcome = TypeVar("Outcome")


def refine(rows: Rows, accept: Callable[..., Outcome | None], exactly: Callable[[Rows], Array] = exact_sums) -> Outcome:
    """Offer ever more precise sums until they are accepted. On long data, a trial on a sample finds the first basis."""
    changes = np.empty(0)
    for trial in [True] * (rows.n > 2 * BLOCK) + [False] * (3 if rows.n > 1000 else 2):
        gram = rows.sums([rows.sample] if trial else rows.blocks, changes)
        squares, rounding = gram.diagonal(), EPSILON * (4 + min(rows.n, BLOCK) / 100 + rows.n / 2**17) * (1 + trial)
        if not sum(squares.tolist()) < 1e290 or (min(squares.tolist()) < 1e-220 and gram[squares < 1e-220].any()):
            break
        try:
            factor = np.linalg.cholesky(gram)
        except np.linalg.LinAlgError:
            rounding *= 4 * len(gram)
            factor = np.linalg.cholesky(gram + np.diag(rounding * squares + 1e-300))
        inverse, moved = np.linalg.inv(factor.T), [0.0, 0.0]
        # The relative error of each pivot, from the rounding of the sums and then from that of the new basis.
        *terms, s_r = (rounding * squares.dot(inverse * inverse)).tolist()
        if len(changes):
            basis = np.vstack([np.eye(len(gram) - len(changes), len(gram)), changes]).T
            gram = (back := np.linalg.inv(basis)).T.dot(gram).dot(back)
            moved = (3 * EPSILON * np.sqrt(gram.diagonal()).dot(np.abs(basis)).dot(np.abs(inverse))).tolist()
            inverse = basis.dot(inverse)
        error, orthogonal = (max(terms) * s_r) ** 0.5, max(terms) <= 5e-8 + max(moved[:-1])
        settled = orthogonal and s_r <= 1e-8 + moved[-1] and error <= 1e-6 / rows.n**0.5 + moved[-1]
        if settled and trial:
            continue
        if settled and (
            outcome := accept(rows, gram, inverse, rows.origin, (max(terms) + sum(moved[:-1]), error + sum(moved)))
        ):
            return outcome
        changes = (inverse / inverse.diagonal()).T[-1 if orthogonal and not settled and len(changes) < 2 else 0 :]
    with localcontext(Context(prec=120, traps=[])):
        if outcome := accept(rows, gram := exactly(rows), exact_inverse(gram), decimals(rows.origin), (0.0, 0.0)):
            return outcome
    cause = "Rounding leaves no correct digit, or a term is outside the range of floating point"
    raise FitError(f"{cause}. Centre or rescale the variables, or use fewer terms.", status="no correct digits")
