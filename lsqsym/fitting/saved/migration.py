"""Brings the sections of a saved fit from each older version of the format to the next."""

import math
from collections.abc import Callable
from typing import Any


def _from_1(fit: dict[str, Any]) -> None:
    fit["model"]["named_levels"] = []  # Under a constraint, each level was a coefficient of its own.
    fit["model"] |= {"lags": [], "means": []}
    fit["rows"]["remarks"] = []
    fit["model"]["sphere"] = None
    fit["model"]["written"] = None
    fit["model"]["by_level"] = []
    fit["search"] = None  # Its intervals stay those of its standard errors.
    fit["estimates"]["poisson_likelihood"] = None
    if robust := fit["estimates"]["robust"]:
        robust["clusters"] = None
    if serial := fit["estimates"]["ar1"]:  # Its root takes ρ as known, and only the rows could mend that.
        serial["memory"] = 2 * math.atanh(serial["rho"])
        serial["typical_step"] = None
    if loss := fit["estimates"]["loss"]:
        loss["noise"] = fit["estimates"]["deviation"]  # Its prediction intervals took Huber's deviation.


_STEPS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_1}


def migrate(fit: dict[str, Any], version: int) -> None:
    """In place."""
    for older, step in _STEPS.items():
        if version <= older:
            step(fit)
