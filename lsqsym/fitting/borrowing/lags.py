"""Gives a table the lags of a model: the data of a fit, or new points."""

from collections.abc import Iterable, Sequence

from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lagged_table import LaggedTable
from lsqsym.fitting.where import read_condition
from lsqsym.model import Model, to_text
from lsqsym.model.borrowed import Lag
from lsqsym.naming import find_name
from lsqsym.tables import Table


def with_lags(table: Table, models: Sequence[Model], where: str | None = None, by: Sequence[str] = ()) -> Table:
    """The models of a comparison share one table, so that a lag has the same values in each."""
    if not (lags := _shared(lag._replace(interval=None) for model in models for lag in model.lags)):
        return table
    for model in models:
        if columns := [lag for lag in lags if lag.name in model.columns]:
            raise LsqError(f"{columns[0].name} is both a column and {to_text(columns[0].call)}. Write it one way.")
    categories = [name for model in models for name in model.categories]
    chosen = read_condition(where).labels if where else []
    return LaggedTable(table, lags, by, [*dict.fromkeys([*categories, *chosen])])


def _shared(lags: Iterable[Lag]) -> list[Lag]:
    named: dict[str, Lag] = {}
    for lag in lags:
        if named.setdefault(lag.name, lag) != lag:
            raise LsqError(f"The models write {to_text(lag.call)} in different ways. Write it alike in each.")
    return [*named.values()]


def with_new_lags(table: Table, model: Model) -> Table:
    """New points may have a lag's own column. Those that lack a column of its groups are one series."""

    def has(name: str) -> bool:
        return find_name(name, table.names) is not None

    wanted = [lag for lag in model.lags if not has(lag.name) and has(lag.column)]
    lags = [lag._replace(within=tuple(filter(has, lag.within))) for lag in wanted]
    return LaggedTable(table, lags) if lags else table


def as_found(model: Model, table: Table) -> Model:
    """With the blocks and the clock's steps that its lags went by, so that they do so among new points too."""
    if not (model.lags and isinstance(table, LaggedTable)):
        return model
    lags = tuple(table.settled[lag.name] for lag in model.lags)
    return model if lags == model.lags else model.replace(lags=lags, undecided=None)
