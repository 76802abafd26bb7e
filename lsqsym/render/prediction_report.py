"""Predictions as the last section of a report."""

from collections.abc import Iterator, Mapping
from typing import Any

from lsqsym.fitting.answers.solutions import (
    STATUSES,
)
from lsqsym.lesson.document import Block, paragraph, text_table
from lsqsym.render.numbers import bound, number
from lsqsym.render.predictions import Predictions

_MOST_SHOWN = 1000
_MINUTES = len("2024-03-04T05:06")
_MARKS = dict(zip(STATUSES[1:], ("outside", "unbounded", "several", "none", "missing"), strict=True))


def prediction_blocks(predictions: Predictions) -> Iterator[Block]:
    table = predictions.table
    rows = (_cells(predictions, row) for row in table.head(_MOST_SHOWN).iter_rows(named=True))
    yield text_table((*predictions.own, *predictions.shown.values()), rows)
    yield from map(paragraph, (predictions.caption, *predictions.notes))
    if len(table) > _MOST_SHOWN:
        yield paragraph(f"There are {len(table) - _MOST_SHOWN:,} more rows: write them all with -o FILE.csv.")


def _cells(predictions: Predictions, row: Mapping[str, Any]) -> Iterator[str]:
    for name in predictions.own:
        if isinstance(row[name], float):
            yield number(row[name], 15)
        else:
            yield "" if row[name] is None else str(row[name])
    error = _uncertainty(predictions, row)
    for name in predictions.shown:
        if name == "status":
            yield _MARKS.get(row[name], "")
        elif isinstance(row[name], float):
            yield bound(row[name], beside=error)
        elif row[name] is None:
            yield ""
        else:
            yield str(row[name])[:_MINUTES] if predictions.by_minute else str(row[name])


def _uncertainty(predictions: Predictions, row: Mapping[str, Any]) -> float | None:
    """An answer gets as many figures as tell it from its bounds."""
    if "standard_error" in predictions.shown:
        error: float | None = row["standard_error"]
        return error
    answer, *ends = (row[name] for name in predictions.shown)
    if not isinstance(answer, float):
        return None
    return min((abs(end - answer) for end in ends if isinstance(end, float)), default=None)
