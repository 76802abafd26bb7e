"""The precision policy: sum in doubles, again in a better basis, and at last exactly."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, localcontext
from typing import TypeVar

import numpy as np

from lsqsym.runtime.exact import exact_inverse, exact_sums
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import BLOCK, FitError, Rows

STRETCH = 200 if np.ones(256).dot([2.0**53] + [1] * 255) > 2**53 else 4  # Rows per rounding. BLAS adds in many lanes.
Outcome = TypeVar("Outcome")


def refine(rows: Rows, accept: Callable[..., Outcome | None], exactly: Callable[[Rows], Array] = exact_sums) -> Outcome:
    """Offer ever more precise sums until they are accepted. On long data, trials on a sample find the first basis."""
    changes, trials = np.empty(0), (rows.n > 2 * BLOCK) + (rows.n > 64 * BLOCK)
    for trial in [True] * trials + [False] * (3 if rows.n > 1000 else 2):
        gram = rows.sums([rows.sample] if trial else rows.blocks, changes)
        squares, rounding = gram.diagonal(), EPSILON * (4 + min(rows.n, BLOCK) / STRETCH + rows.n / 2**18) * (1 + trial)
        if not sum(squares.tolist()) < 1e290 or (min(squares.tolist()) < 1e-220 and gram[squares < 1e-220].any()):
            break
        try:
            inverse = np.linalg.inv(np.linalg.cholesky(gram).T)
        except np.linalg.LinAlgError:
            rounding *= 16 * len(gram)
            inverse = np.linalg.inv(np.linalg.cholesky(gram + np.diag(rounding * squares + 1e-300)).T)
        # Rounding the sums gives each pivot a relative error: so much times its column's variance inflation factor.
        *inflations, response = squares.dot(inverse * inverse).tolist()
        terms, s_r, moved = rounding * max(inflations), rounding * response, [0.0, 0.0]
        if len(changes):  # The change of basis was rounded too. Count that, and undo the change.
            basis = np.vstack([np.eye(len(gram) - len(changes), len(gram)), changes]).T
            gram = (back := np.linalg.inv(basis)).T.dot(gram).dot(back)
            moved = (2 * EPSILON * np.sqrt(gram.diagonal()).dot(abs(basis)).dot(abs(inverse))).tolist()
            inverse = basis.dot(inverse)
        orthogonal, solution = EPSILON * max(inflations) * (1 + trial) <= 3e-10 + max(moved[:-1]), (terms * s_r) ** 0.5
        settled = orthogonal and s_r <= 2e-9 + moved[-1] and solution <= 3e-7 / rows.n**0.5 + moved[-1]
        error = terms + sum(moved[:-1]), solution + sum(moved)
        if settled and not trial and (outcome := accept(rows, gram, inverse, error)):
            return outcome
        if not (settled and trial):  # Sum the residual in place of the response. If need be, change the terms too.
            changes = (inverse / inverse.diagonal()).T[-1 if orthogonal and not settled and len(changes) < 2 else 0 :]
    with localcontext(Context(prec=120, traps=[])):
        if outcome := accept(rows, gram := exactly(rows), exact_inverse(gram), (0.0, 1e-50)):
            return outcome
    cause = "Rounding leaves no correct digit, or a term is outside the range of floating point"
    raise FitError(f"{cause}. Centre or rescale the variables, or use fewer terms.", status="no correct digits")
