"""A table of the data's own columns, with answers beside them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lsqsym.errors import LsqError
from lsqsym.forking import require_polars
from lsqsym.naming import Names, find_name
from lsqsym.tables import Table as Data

if TYPE_CHECKING:
    import polars as pl


def beside_own_columns(data: Data, read: Sequence[str], answers: Mapping[str, Any]) -> "pl.DataFrame":
    """The answers keep their names. An empty column that has one of those makes way, and any other is renamed."""
    require_polars("This table")
    import polars as pl

    own, names = data.frame(read).select(~(pl.selectors.nested() | pl.selectors.binary())), Names(answers)
    kept = [each for each in own if each.count() or not find_name(each.name, [*answers])]
    columns = [each.alias(names.new(f"{each.name} (input)" if each.name in answers else each.name)) for each in kept]
    columns += [pl.Series(name, values) for name, values in answers.items()]
    if len({*map(len, columns)}) > 1:
        raise LsqError("The data has changed since it was read. Try again, or use a copy.")
    return pl.DataFrame([*map(_written, columns)])


def _written(column: "pl.Series") -> "pl.Series":
    """Times as text, to the precision that they have."""
    import polars as pl

    if column.dtype.is_float():
        return column.fill_nan(None)
    if not isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string() if column.dtype.is_temporal() else column
    whole_days = (column == column.dt.truncate("1d")).all()
    return column.dt.to_string("%Y-%m-%d" if whole_days else "%Y-%m-%dT%H:%M:%S%.f")
