"""On long data, the search explores a sample and refines its minima on all the rows."""

from __future__ import annotations

import math

from lsqsym.runtime.search.choice import contenders
from lsqsym.runtime.search.exploration import explore
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum
from lsqsym.runtime.search.problem import SearchProblem

# A search first tries this many rows, which show any strong feature and are quick.
FIRST_SEARCH_SAMPLE = 1024
# Each sample is this many times the last, so those that failed add only a third.
SEARCH_SAMPLE_GROWTH = 4
# A sample of this share of the rows, or more, saves too little to be worth a try.
MOST_SAMPLED_SHARE = 0.5
# By chance, S_r of n rows may be off by this many parts in √n. With normal noise, its
# standard deviation is √2 such parts, so this leaves room for heavier tails.
SAMPLE_S_R_DOUBT = 8
# A sample that leaves more minima than this in contention has not told them apart.
MOST_CONTENDERS = 8


def search_by_samples(problem: SearchProblem) -> list[Minimum]:
    """Explore ever larger samples until one is enough, or else all the rows."""
    size = FIRST_SEARCH_SAMPLE
    while size < MOST_SAMPLED_SHARE * problem.n:
        minima = minima_from_sample(problem, problem.sample(size))
        if minima is not None:
            return minima
        size *= SEARCH_SAMPLE_GROWTH
    return explore(problem)


def minima_from_sample(
    problem: SearchProblem, sample: SearchProblem
) -> list[Minimum] | None:
    """Refine the sample's best minima on all the rows, if the sample can be trusted.

    A few minima must stand out from chance, and the other rows must bear them out.
    """
    chance = signal_by_chance(problem, sample)
    slack = math.hypot(1, chance)
    candidates = contenders(sample, explore(sample), slack)
    best = candidates[0]
    stands_out = best.settled and best.weakest_signal > chance * best.point.residual
    if not stands_out or len(candidates) > MOST_CONTENDERS:
        return None

    minima = [problem.descend(problem, each.point.values) for each in candidates]
    refined = lowest_minimum(minima)
    foretold = slack * best.point.deviation + best.point.rounding / sample.n**0.5
    is_borne_out = refined.settled and refined.point.deviation <= foretold
    return minima if is_borne_out else None


def signal_by_chance(problem: SearchProblem, sample: SearchProblem) -> float:
    """Give the signal that a sample could show or miss, as a share of its residuals."""
    if sample.spectrum_rows < problem.spectrum_rows:
        # All that is left might be one wave, too quick for this sample's spectrum.
        return 1
    return math.sqrt(SAMPLE_S_R_DOUBT / math.sqrt(sample.n))
