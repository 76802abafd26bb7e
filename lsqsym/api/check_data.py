"""The user's own rows, for the check of generated code: `--check-on`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lsqsym.codegen import Options
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting import FitSpec
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.fitting.borrowing.means import mean_columns
from lsqsym.fitting.posing import table_for
from lsqsym.fitting.rows import locating_faults
from lsqsym.model import Model
from lsqsym.model.expansion import Levels
from lsqsym.naming import find_name
from lsqsym.tables import Table
from lsqsym.tables.levels import key_of
from lsqsym.wording import abridged


def table_to_check(spec: FitSpec, check_on: Any, *, on_grid: bool, checked: bool) -> Table | None:
    if check_on is None:
        return None
    if on_grid:
        raise LsqError("--check-on does not go with --grid, which is checked on its own points.")
    if not checked:
        raise LsqError("--check-on does not go with --no-check.")
    return table_for(spec, check_on)


def require_columns(table: Table, style: Options) -> None:
    """The query reads its keys and weights, though the check does not."""
    for name in filter(None, (*style.by, style.weights)):
        if find_name(name, table.names) is None:
            raise LsqError(
                f"The query reads a column {name}, which the data of --check-on lacks.{suggestion(name, table.names)} "
                f"Its columns are {abridged(table.names, 12)}."
            )


@contextmanager
def rows_to_check(table: Table | None, model: Model, levels: Levels) -> Iterator[dict[str, Any] | None]:
    if table is None:
        yield None
        return
    constants = model.unset_constants
    means = [mean for mean in model.means if mean.name not in dict(model.values)]
    unread = {*levels, *(mean.name for mean in means)}
    numbers = [name for name in (*model.variables, *constants) if name not in unread]
    columns = with_lags(table, [model]).read(numbers, categories=levels)
    rows = {name: columns.values[key_of(name) if name in levels else name] for name in (*numbers, *levels)}
    for name in constants:
        if len(values := np.unique(rows[name])) != 1:
            raise LsqError(f"To check on data, the column {name} must hold the constant's one value.")
        rows[name] = values.reshape(())
    one_group = np.zeros(len(rows[numbers[0]]), np.int64)
    for name, column in mean_columns(means, rows, None, one_group, columns.locate).items():
        rows[name] = column if name in model.variables else np.array(next(iter(column), 1.0))  # A query takes a column.
    with locating_faults(columns):
        yield rows
