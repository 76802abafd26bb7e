"""A lesson's data, as fractions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from lsqsym.errors import LsqError
from lsqsym.lesson.document import Block, prose
from lsqsym.model import Model, parse_formula
from lsqsym.tables import ReadOptions, Table, TimeAxis, open_table
from lsqsym.tables.dates import looks_like_time

MOST_ROWS = 100_000


@dataclass(frozen=True)
class LessonRows:
    """The rows that count, what a reader must know about them, and the point at which to use the fit."""

    columns: Mapping[str, Sequence[Fraction]]
    weighting: str | None = None
    remarks: Sequence[Block] = ()
    at: Mapping[str, Fraction] = field(default_factory=dict)

    @property
    def weights(self) -> Sequence[Fraction] | None:
        return self.columns[self.weighting] if self.weighting else None


def read_rows(table: Table, model: Model, weights: str | None, at: Mapping[str, Any]) -> LessonRows:
    if at and set(at) != set(model.inputs):
        raise LsqError(f"--at needs a value for each of {', '.join(model.inputs)}, and for nothing else.")
    names = [*dict.fromkeys([*model.variables, *([weights] if weights else [])])]
    read = table.read(names)
    if not 0 < len(read.values[names[0]]) <= MOST_ROWS:
        raise LsqError(f"A lesson takes from 1 to {MOST_ROWS:,} complete rows. For more, use `lsqsym fit`.")
    columns, left_out = table.read_exact(names), {"a missing value": read.dropped}
    if weights:
        if min(columns[weights]) < 0 or not any(columns[weights]):
            raise LsqError(f"The weights in the column {weights} must be zero or more, and not all zero.")
        left_out["a weight of zero"] = columns[weights].count(Fraction(0))
        columns = {name: [x for x, w in zip(xs, columns[weights], strict=True) if w] for name, xs in columns.items()}
    remarks: list[Block] = [
        prose(f"1 row has {cause}, and is left out." if rows == 1 else f"{rows:,} rows have {cause}, and are left out.")
        for cause, rows in left_out.items()
        if rows
    ]
    remarks += [prose("{name} is in {unit}.", name=name, unit=axis.describe()) for name, axis in read.time_axes.items()]
    remarks += [prose("{note}", note=note) for note in read.account.notes]
    point = {name: _place(name, value, read.time_axes.get(name)) for name, value in at.items()}
    return LessonRows(columns, weights, remarks, point)


def _place(name: str, value: Any, axis: TimeAxis | None) -> Fraction:
    if axis is None or axis.origin is None or not looks_like_time(str(value)):
        return given_number(value, "--at")
    dated = open_table({name: [value]}, ReadOptions(time_unit=axis.unit, time_origin=axis.origin))
    return dated.read_exact([name])[name][0]


def given_number(value: float | str | Fraction, option: str) -> Fraction:
    number = parse_formula(str(value))
    if not number.is_number:
        raise LsqError(f"{option} takes a number, such as 3.5, not {value!r}.")
    return Fraction(str(number if number.is_Rational else number.evalf(40)))
