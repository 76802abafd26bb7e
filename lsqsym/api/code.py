"""Generating code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym import codegen
from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.problem import locating_faults, read_options
from lsqsym.model import Constants, Model, as_model
from lsqsym.tables import Table, open_table


def generate(model: Model | str, target: str = "numpy", **options: Any) -> str:
    """The source of a fitting function for this model, checked against independent solves.

    The keywords are those of `generated`.
    """
    return generated(model, target, **options).source


def generated(
    model: Model | str,
    target: str = "numpy",
    *,
    name: str | None = None,
    precision: str = "double",
    check_on: Any = None,
    check: bool = True,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    subject_to: Sequence[str] | None = None,
    ridge: bool | float | None = None,
    search: Mapping[str, Any] | Sequence[str] | None = None,
    grid: Sequence[str] | str | None = None,
    **reading: Any,
) -> codegen.Generated:
    """The source, and what its check found on made-up rows or on the table `check_on`.

    With `ridge`, the code takes λ as an argument. `search` and `grid` are as for the command.
    """
    from lsqsym.codegen.search import Search, generate_search

    style, options = codegen.Options(name, precision), read_options(reading)
    if check_on is not None and (grid or not check):
        raise LsqError(
            f"--check-on does not go with {'--grid, which is checked on its own points' if grid else '--no-check'}."
        )
    if search and (grid or target != "numpy"):
        raise LsqError("A search calls SciPy on your rows, so it goes only with --target numpy, and without --grid.")
    table = None if check_on is None else open_table(check_on, options)
    headers = None if table is None else table.names
    wanted = Search.of(search) if search else None
    if wanted:
        read = wanted.model(model, headers, coefficients=coefficients, constants=constants).searching(wanted.names)
    else:
        read = as_model(model, headers, coefficients=coefficients, constants=constants)
    read = read.restricted(subject_to, ridge=ridge is not None and ridge is not False)
    if grid:
        from lsqsym.algebra.grid import parse_grid
        from lsqsym.codegen.grid import generate_grid

        return generate_grid(read, parse_grid([grid] if isinstance(grid, str) else grid), target, style, check)
    with _rows_to_check(table, read) as rows:
        if wanted:
            return generate_search(read, wanted, style, rows, check)
        return codegen.generate(read, target, style, rows, checked=check)


@contextmanager
def _rows_to_check(table: Table | None, model: Model) -> Iterator[dict[str, Any] | None]:
    if table is None:
        yield None
        return
    constants = [name for name in model.constants if name not in model.searched]
    columns = table.read([*model.variables, *constants])
    rows = dict(columns.values)
    for name in constants:
        if len(values := np.unique(rows[name])) != 1:
            raise LsqError(f"To check on data, the column {name} must hold the constant's one value.")
        rows[name] = values.reshape(())
    with locating_faults(columns):
        yield rows


def export(result: Result, file_name: str, *, precision: str = "double", check: bool = True) -> str:
    """A finished fit as a small function in Python (curve.py) or C (curve.h), checked against `predict`."""
    from lsqsym.codegen.export import export

    path, notes = PurePath(file_name), [f"{name} is in {axis.describe()}." for name, axis in result.time_axes.items()]
    return export(
        result.model,
        result.solved,
        result.points,
        path.suffix.lower(),
        path.stem,
        notes,
        precision=precision,
        check=check,
    )


def load(model: Model | str, target: str = "numpy") -> ModuleType:
    """The source that `generate` gives, imported as a module."""
    return codegen.load(as_model(model), target)
