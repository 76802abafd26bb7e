"""What a searched fit worked out from its rows, which a saved one no longer has."""

import math
from typing import Any

from lsqsym.fitting.curves.chance import Part
from lsqsym.fitting.inference.searched import Evidence, Interval, SearchStatistics
from lsqsym.fitting.saved.schema import require


def search_section(fit: SearchStatistics) -> dict[str, Any] | None:
    if not fit.searched:
        return None
    intervals = {name: fit.profiled_bounds(name) for name in (*fit.names, *fit.formulas)}
    return {
        "intervals": {name: ends for name, ends in intervals.items() if ends} if fit.is_profiled else None,
        "chance": fit.evidence.chance,
        "parts": [[part.searched, part.coefficients, part.chance, part.rise] for part in fit.evidence.parts],
        "pattern": fit.evidence.pattern,
    }


def restore_search(fit: SearchStatistics, saved: Any) -> None:
    """Puts each thing where the fit would have cached it."""
    if saved is None:
        return
    parts = tuple(_part(*each) for each in saved["parts"])
    unknowns = {*fit.model.coefficients, *fit.model.searched}
    require(all({*part.searched, *part.coefficients} <= unknowns for part in parts), "a part of the search")
    intervals = {name: _interval(ends) for name, ends in (saved["intervals"] or {}).items()}
    vars(fit).update(
        evidence=Evidence(saved["chance"], parts, saved["pattern"]),
        is_profiled=saved["intervals"] is not None,
        profiled=intervals,
    )


def _part(searched: list[str], coefficients: list[str], chance: float, rise: float | None) -> Part:
    return Part(tuple(searched), tuple(coefficients), chance, math.inf if rise is None else rise)


def _interval(ends: list[float | None]) -> Interval:
    require(len(ends) == 2, "an interval")
    low, high = ends
    return -math.inf if low is None else low, math.inf if high is None else high
