"""Which minimum is the answer, and which are its rivals."""

from __future__ import annotations

from math import hypot

import numpy as np

from lsqsym.runtime.search.descent import Point
from lsqsym.runtime.search.problem import Problem
from lsqsym.runtime.search.scan import explore, lowest


def contenders(problem: Problem, minima: list[Point], slack: float = 1) -> list[Point]:
    """The lowest minimum, then each other curve that fits nearly as well, give or take a factor of `slack`."""
    best, size = lowest(minima), problem.model.n_free
    close = [
        each
        for each in minima
        if each.settled and each.residual - each.rounding <= best.ceiling * slack
    ]
    if len(close) < 2 or not best.settled:
        return [best]
    # Aliases fit equally well, but change unequally when the rows move. The start's is first, or else the smoothest.
    sample, curves = problem.sample(min(problem.n, 256)), dict[Point, float]()
    nudged = sample._replace(
        data=[column + 1e-6 * np.ptp(column) for column in sample.data]
    )
    for point in close[:1] + sorted(close[1:], key=lambda each: each.residual):
        before, after = (
            next(rows.tables(point.values[None], size + 1))[0]
            for rows in (sample, nudged)
        )
        roughness = np.hypot.reduce(
            np.nan_to_num((after - before) @ np.append(point.multipliers[:size], -1))
        )
        if not any(
            point.ties(other) and abs(roughness - known) <= 1e-3 * known
            for other, known in curves.items()
        ):
            curves[point] = roughness
    started = minima[0] if not np.isnan(problem.start).any() else None
    return sorted(
        curves,
        key=lambda point: (
            curves[point] * (point is not started) if point.ties(best) else np.inf
        ),
    )


def search_samples(problem: Problem) -> list[Point]:
    """Explore ever larger samples, until a few minima stand out from chance and the other rows bear them out."""
    for sample in (
        problem.sample(4**power) for power in range(5, 16) if 2 * 4**power < problem.n
    ):
        chance = (
            (64 / sample.n) ** 0.25 if sample.total == problem.total else 1
        )  # Squared, the share of S_r in doubt.
        best, *others = contenders(sample, explore(sample), hypot(1, chance))
        if (
            best.settled
            and min(best.signals) > chance * best.residual
            and len(others) < 8
        ):
            found = lowest(
                minima := [
                    problem.descend(problem, each.values) for each in (best, *others)
                ]
            )
            if (
                found.settled
                and found.deviation
                <= hypot(1, chance) * best.deviation + best.rounding / sample.n**0.5
            ):
                return minima
    return explore(problem)


def as_requested(problem: Problem, best: Point) -> Point:
    """Try other signs and orders. Where they tie, as for a width or two rates, follow the starts, or ascend."""
    wanted = np.where(
        np.isnan(problem.start), np.arange(1, len(best.values) + 1), problem.start
    )
    for j, k in zip(*np.triu_indices(len(wanted)), strict=True):
        values = best.values.copy()
        values[[j, k]] = -values[k] if j == k else values[[k, j]]
        if (
            Point(problem, values := values.clip(problem.low, problem.high)).residual
            < best.ceiling + 3 * best.error
        ):
            same = (other := problem.descend(problem, values)).settled and other.ties(
                best
            )
            best = (
                max(best, other, key=lambda each: each.values @ wanted)
                if same
                else lowest(best, other)
            )
    return best
