"""The separate peaks of a fitted sum."""

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.fitting import Result

# So many spans of the data beyond its ends, even a Lorentzian as wide as the data has fallen to under _TAIL of its
# height. There are several, so that no wave passes by a chance zero.
_FAR = np.array([100, 131, 173])
_TAIL = 1e-3


@np.errstate(all="ignore")
def peaks_of(fit: Result, name: str, grid: Array) -> list[Array]:
    """The heights, over a grid of the lone input, of each part that has its top there and dies away on both sides."""
    distances = np.ptp(grid) * _FAR
    far = np.concatenate([grid[0] - distances, grid[-1] + distances])
    peaks = []
    for part in _searched_parts(fit):
        heights, tails = (evaluate(part, {**fit.coefficients, name: places}) for places in (grid, far))
        top = np.nan_to_num(np.abs(heights)).argmax()
        # A tail may be undefined, as that of a log-normal peak is below zero.
        if 0 < top < len(grid) - 1 and not (np.abs(tails) > _TAIL * abs(heights[top])).any():
            peaks.append(heights)
    return peaks


def _searched_parts(fit: Result) -> list[sp.Expr]:
    """Summands that have the same searched parameters are one part. Peaks that share only a width stay apart."""
    model = fit.model
    terms = (sp.Symbol(name) * term for name, term in zip(model.coefficients, model.terms, strict=True))
    searched = {*map(sp.Symbol, model.searched)}
    summands = [each for each in (*terms, *sp.Add.make_args(model.offset)) if each.free_symbols & searched]
    parts = sp.sift(summands, lambda each: frozenset(each.free_symbols & searched))
    return [sp.Add(*own) for own in parts.values()]
