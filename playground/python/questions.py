"""A refusal as the page shows it: its cause, its cell, and a button for each way on."""

from collections.abc import Callable
from typing import Any

from page_words import refusal

from lsqsym import LsqError
from lsqsym.errors import ModelTextError
from lsqsym.tables import DataError
from lsqsym.tables.faults import Mend

Json = dict[str, Any]
Following = Callable[[Mend], Json | None]  # What a mend changes in the job's request, if the page can follow it.

# By an option with its value, or else by the option alone.
_LABELS: dict[tuple[str, str] | str, str] = {
    ("decimal", "comma"): "Decimal commas",
    ("decimal", "point"): "Decimal points",
    ("missing", "none"): "Keep as written",
    "missing": "Treat {} as missing",
    ("date_order", "dmy"): "Day, month, year",
    ("date_order", "mdy"): "Month, day, year",
    ("date_order", "ymd"): "Year, month, day",
    ("date_order", "none"): "Numbers",
    "time_origin": "Count from {}",
    ("clock", "elapsed"): "Elapsed time",
    ("clock", "daily"): "Times of day",
    "levels": "Keep both",
    "skip": "{remove} {lines}",
    "keep": "Keep {lines}",
    "header_line": "Take the names from line {}",
    "columns": "Name the columns {}",
    "encoding": "Read as {}",
    ("separator", "tab"): "One column",
    "separator": "Several columns",
}


def mistake(error: LsqError, following: Following, *, of_file: bool = False) -> Json:
    """Its mends count the lines of a file, or else the rows of the page's table."""
    if not isinstance(error, DataError):
        return {"mistake": refusal(str(error)), "about": "model" if isinstance(error, ModelTextError) else None}
    choices = [
        {"label": label, "purpose": _purpose(mend), "change": change}
        for mend in error.mends
        if (label := _label(mend, of_file)) and (change := following(mend))
    ]
    row = error.spot.line - 1 if error.spot.line else None
    return {
        "mistake": refusal(error.cause),
        "about": "table",
        "row": row,
        "column": error.spot.column,
        "choices": choices,
    }


def _label(mend: Mend, of_file: bool) -> str | None:
    unit, remove = ("line", "Leave out") if of_file else ("row", "Delete")
    option, value = next(iter(mend.options.items()))
    label = _LABELS.get((option, value)) or _LABELS.get(option)
    lines = f"{unit} {value}" if value.isdigit() else f"{unit}s {value}"
    if value.endswith("-"):
        lines = f"{lines.removesuffix('-')} to the end"
    return label and label.format(value, lines=lines, remove=remove)


def _purpose(mend: Mend) -> str:
    """A button that says "Leave out" needs no such reason."""
    return "" if mend.purpose.startswith(("to leave", "to keep", "or ")) else mend.purpose
