"""The leverage of a point in a search, for intervals. Only the library needs it."""

from __future__ import annotations

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.fit import SearchResult
from lsqsym.runtime.search.model import SearchModel


class SearchFit(SearchResult):
    """A SearchResult with what the library's statistics ask of a fit."""

    @staticmethod
    def of(result: SearchResult) -> SearchFit:
        fit = SearchFit(*result)
        vars(fit).update(vars(result))
        return fit

    def orthonormal_terms(self, *inputs: ArrayLike) -> Array:
        """The terms and slopes, recombined along a last axis so that their squares add up to a point's leverage."""
        model, best = cast("SearchModel", self.model), self.minimum
        # Neither a term nor a slope depends on the variables of the left side, which come last.
        variables = np.broadcast_arrays(*(np.asarray(each, float) for each in inputs), *best.origin[len(inputs) :])
        with np.errstate(all="ignore"):
            columns = np.stack(np.broadcast_arrays(*model.design(best.origin, *variables, *best.values)), axis=-1)
            parts = columns[..., model.n_free + 1 :][..., : len(model.slope_of)] * best.multipliers[model.slope_of]
            slopes = parts @ np.eye(len(best.values))[model.slope_along]
            return np.asarray(np.concatenate([columns[..., : model.n_free], slopes], axis=-1) @ best.root)
