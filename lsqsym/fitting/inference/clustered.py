"""Standard errors that allow for any correlation among the rows of a cluster (Liang and Zeger's, known as CR1)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.fitting.inference.diagnostics import blocks, first_chunk
from lsqsym.fitting.inference.estimates import Estimates
from lsqsym.fitting.inference.spread import Clusters, Sandwich, narrow_root
from lsqsym.fitting.passes import Reread
from lsqsym.fitting.rows import Rows
from lsqsym.model import quoted
from lsqsym.runtime.rows import FitError

Numbers = NDArray[np.intp]


def clustered(fit: Estimates, column: str) -> Sandwich:
    rows = first_chunk(fit)
    numbers = _cluster_numbers(fit, rows, column)
    count = int(numbers.max()) + 1
    if count < 2:
        cause = f"Clustered errors need at least 2 clusters, and all the fitted rows have the same {quoted(column)}."
        raise FitError(cause, status="too few rows")
    correction = count / (count - 1) * (fit.n - 1) / (fit.n - fit.free)
    scores = _scores(fit, numbers, count) * math.sqrt(correction)
    whitener = fit.curve.whitener
    spread = narrow_root(whitener, scores) if isinstance(whitener, np.ndarray) else (whitener @ scores).tocsr()
    confined = tuple(name for name in fit.levels if _has_confined_level(fit, rows, name, numbers))
    return Sandwich(f"cluster:{column}", spread, Clusters(count, confined))


def _cluster_numbers(fit: Estimates, rows: Rows, column: str) -> Numbers:
    """For each row that counts, from 0 and with none unused."""
    known = dict(zip(fit.model.variables, rows.variables, strict=True)) | dict(rows.clusters)
    if column not in known or isinstance(fit.chunks, Reread):
        raise LsqError(
            f"This fit did not keep the column {quoted(column)}, so it cannot tell the clusters. "
            f'Fit again, with errors="cluster:{column}".'
        )
    return np.unique(known[column][rows.counted], return_inverse=True)[1]


def _scores(fit: Estimates, numbers: Numbers, count: int) -> Any:
    """Each cluster's sum of weight × residual × term, in the terms that the whitener combines, where few are not 0."""
    from scipy.sparse import csc_array, csr_array, eye_array, hstack

    each_term = eye_array(fit.curve.whitener.shape[1], format="csr")
    terms, pulls = [], []
    for block in blocks(fit):
        terms.append(csc_array(fit.curve.combined(each_term, block.point_of_terms, len(block.observed))))
        pulls.append(block.weighted(block.misfits))
    by_cluster = csr_array((np.concatenate(pulls), (np.arange(fit.n), numbers)), (fit.n, count))
    return hstack(terms) @ by_cluster


def _has_confined_level(fit: Estimates, rows: Rows, category: str, numbers: Numbers) -> bool:
    levels = rows.variables[fit.model.variables.index(category)][rows.counted].astype(np.intp)
    one_of_its_clusters = np.zeros(levels.max() + 1, np.intp)
    one_of_its_clusters[levels] = numbers
    rows_elsewhere = np.bincount(levels, numbers != one_of_its_clusters[levels])
    return not rows_elsewhere[levels].all()
