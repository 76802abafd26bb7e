"""A search whose terms call functions that may round far more than a sine does."""

from __future__ import annotations

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import COLUMN_ROUNDINGS


class RoughProblem(SearchProblem):
    """Its columns are wrong by the model's `call_roundings`, and `digits` says so."""

    def condensed(self, values: Array) -> tuple[Array, float]:
        triangle, precision = super().condensed(values)
        roughness = max(self.model.call_roundings / COLUMN_ROUNDINGS, 1)
        return triangle, precision * roughness
