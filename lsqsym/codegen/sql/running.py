"""Runs a query on some columns, in Python's own SQLite."""

import math
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from lsqsym.codegen.sql.printing import quoted
from lsqsym.errors import LsqError

_OLDEST = (3, 39)  # For IS NOT DISTINCT FROM.
_CIRCULAR = [prefix + name + end for prefix in ("", "a") for name in ("sin", "cos", "tan") for end in ("", "h")]
_MATHS: dict[str, Callable[..., float]] = {
    "ln": math.log,
    "power": math.pow,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log10", "floor", *_CIRCULAR)},
}


def run_query(query: str, table: str, columns: Mapping[str, Any]) -> list[sqlite3.Row]:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise LsqError(
            f"The check needs SQLite 3.39 or later, and Python has {sqlite3.sqlite_version}. Use --no-check."
        )
    arrays = np.broadcast_arrays(*columns.values())
    cells = [(each if each.dtype.kind == "U" else each.astype(float)).tolist() for each in arrays]
    rows = zip(*cells, strict=True)
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        _supply_maths(database)
        try:
            database.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, columns))})")
            database.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(columns))})", rows)
            return database.execute(query).fetchall()
        except sqlite3.Error as error:
            raise LsqError(f"SQLite could not run the query: {error}. Use a simpler model, or other names.") from None


def _supply_maths(database: sqlite3.Connection) -> None:
    """SQLite can be built without these."""
    try:
        database.execute("SELECT ln(1)")
    except sqlite3.OperationalError:
        for name, function in _MATHS.items():
            database.create_function(name, -1, lambda *given, f=function: None if None in given else f(*given))
