"""Reads a lesson's rows, their weights and the point of --at."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from lsqsym.algebra import ExactRows
from lsqsym.algebra.means import exact_means
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.fitting.weighting import Weighting
from lsqsym.lesson.data import WEIGHTS, LessonRows
from lsqsym.lesson.document import Block, prose
from lsqsym.model import Model, parse_formula
from lsqsym.model.borrowed import no_lag
from lsqsym.model.expansion import Levels
from lsqsym.tables import ReadOptions, Table, TimeAxis, open_table
from lsqsym.tables.dates import looks_like_time
from lsqsym.tables.levels import key_of, label_of

MOST_ROWS = 100_000


def read_rows(
    table: Table, model: Model, weighting: Weighting | None, at: Mapping[str, Any], levels: Levels
) -> LessonRows:
    if at and set(at) != set(model.inputs):
        raise LsqError(f"--at needs a value for each of {', '.join(model.inputs)}, and for nothing else.")
    numeric = [name for name in model.variables if name not in levels]
    table = with_lags(table, [model])
    names = [*dict.fromkeys([*numeric, *(weighting.columns if weighting else [])])]
    read = table.read(names, categories=levels)
    if not 0 < len(read.values[names[0]]) <= MOST_ROWS:
        raise LsqError(f"A lesson takes from 1 to {MOST_ROWS:,} complete rows. For more, use `lsqsym fit`.")
    columns, left_out = table.read_exact(names, levels), {"a missing value": read.dropped - read.account.without_lag}
    columns |= {name: [*map(Fraction, read.values[key_of(name)].tolist())] for name in levels}
    if weighting:
        weighting.on_rows(read.values, len(read.values[names[0]]), read.locate)  # It names the row of a bad error bar.
        columns[WEIGHTS] = [*ExactRows(columns)[weighting.weight]]
        if min(columns[WEIGHTS]) < 0 or not any(columns[WEIGHTS]):
            source = f"in the column {weighting}" if weighting.weight.is_Symbol else str(weighting)
            raise LsqError(f"The weights {source} must be zero or more, and not all zero.")
        left_out["a weight of zero"] = columns[WEIGHTS].count(Fraction(0))
        columns = {name: [x for x, w in zip(xs, columns[WEIGHTS], strict=True) if w] for name, xs in columns.items()}
    remarks: list[Block] = [
        prose(f"1 row has {cause}, and is left out." if rows == 1 else f"{rows:,} rows have {cause}, and are left out.")
        for cause, rows in left_out.items()
        if rows
    ]
    if read.account.without_lag:
        remarks.append(prose(no_lag(read.account.without_lag)))
    remarks += [prose("{name} is in {unit}.", name=name, unit=axis.describe()) for name, axis in read.time_axes.items()]
    if model.searched and weighting and not weighting.weight.is_Symbol:  # A linear lesson has a step for them.
        remarks.append(prose("The weights are {formula}.", formula=str(weighting)))
    remarks += [prose("{note}", note=note) for note in read.account.notes]
    point = {name: _place(name, value, read.time_axes.get(name)) for name, value in at.items() if name not in levels}
    point |= {name: _level(name, label_of(at[name]), levels[name]) for name in at if name in levels}
    averaged = ExactRows(columns)
    means = exact_means(model.open_means, averaged, columns.get(WEIGHTS, [Fraction(1)] * averaged.size))
    return LessonRows(columns, WEIGHTS if weighting else None, remarks, point, means, not averaged.rounded)


def _level(name: str, label: str, labels: Sequence[str]) -> Fraction:
    if label not in labels:
        raise LsqError(f"In --at, {label} is not a level of {name}. Its levels are {', '.join(labels)}.")
    return Fraction(labels.index(label))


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
