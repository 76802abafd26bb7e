"""Points with no names for their coordinates: "(1, 9), (2, 7)", or a list of tuples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lsqsym.errors import LsqError

_POINT = r"\(([^()]*)\)"
_POINTS = re.compile(rf"[\s[{{]*(?:{_POINT}(?:[\s,;]|and)*)+[\s\]}}.]*")


def points_in(data: Any) -> Sequence[Sequence[Any]] | None:
    """None for any other kind of data."""
    if isinstance(data, np.ndarray):
        return list(data) if data.ndim == 2 else None
    parts = [data] if isinstance(data, str) else data
    if not (isinstance(parts, list | tuple) and parts):
        return None
    if all(isinstance(part, list | tuple) for part in parts):
        return parts
    if not all(isinstance(part, str) for part in parts) or not _POINTS.fullmatch(text := " ".join(parts)):
        return None
    if len(text) < 200 and Path(parts[0]).exists():
        return None
    # A semicolon between the coordinates leaves the comma for decimals.
    return [point.split(";" if ";" in point else ",") for point in re.findall(_POINT, text)]


def named(points: Sequence[Sequence[Any]], names: Sequence[str]) -> dict[str, list[Any]]:
    for number, point in enumerate(points, 1):
        if len(point) != len(names):
            raise LsqError(
                f"Point {number} has {len(point)} values, but the model takes {len(names)}: ({', '.join(names)}). "
                "If it has other variables, name them in order with --variables."
            )
    return {name: [point[k] for point in points] for k, name in enumerate(names)}
