"""Generating code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym import codegen
from lsqsym.api.command import command_for
from lsqsym.codegen.module import EXTRAS, has_series
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting import Result
from lsqsym.fitting.problem import locating_faults, read_options
from lsqsym.model import Constants, Model, as_model
from lsqsym.model.declarations import given_names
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
    extras: Sequence[str] | str | None = None,
    variables: Sequence[str] | str | None = None,
    **reading: Any,
) -> codegen.Generated:
    """The source, and what its check found on made-up rows or on the table `check_on`.

    With `ridge`, the code takes λ as an argument. `extras` may name "accumulator" and "series". `variables` is the
    order of the arguments. `search` and `grid` are as for the command.
    """
    from lsqsym.codegen.search import Search, generate_search

    options, grid = read_options(reading), [grid] if isinstance(grid, str) else grid
    if check_on is not None and (grid or not check):
        raise LsqError(
            f"--check-on does not go with {'--grid, which is checked on its own points' if grid else '--no-check'}."
        )
    if search and (grid or target != "numpy"):
        raise LsqError(
            "A search makes many passes over arrays of rows, so it goes only with --target numpy, and no --grid."
        )
    table = None if check_on is None else open_table(check_on, options)
    headers = None if table is None else table.names
    wanted = Search.of(search) if search else None
    if wanted:
        read = wanted.model(model, headers, coefficients=coefficients, constants=constants).searching(wanted.names)
    else:
        read = as_model(model, headers, coefficients=coefficients, constants=constants)
    read = read.restricted(subject_to, ridge=ridge is not None and ridge is not False)
    read = _in_order(read, given_names(variables)) if variables else read
    style = codegen.Options(name, precision, _extras(given_names(extras or ()), read, target, bool(grid)))
    style = replace(style, command=command_for(model, constants, read, target, style, wanted, grid or ()))
    if grid:
        from lsqsym.algebra.grid import parse_grid
        from lsqsym.codegen.grid import generate_grid

        return generate_grid(read, parse_grid(grid), target, style, check)
    with _rows_to_check(table, read) as rows:
        if wanted:
            return generate_search(read, wanted, style, rows, check)
        return codegen.generate(read, target, style, rows, checked=check)


def _in_order(model: Model, variables: tuple[str, ...]) -> Model:
    order = tuple(name.strip("`") for name in variables)
    if sorted(order) != sorted(model.variables):
        raise LsqError(f"--variables must name each variable once, in any order: {','.join(model.variables)}.")
    return model.replace(variables=order, undecided=None)


def _extras(wanted: tuple[str, ...], model: Model, target: str, on_grid: bool) -> tuple[str, ...]:
    for name in wanted:
        if name not in EXTRAS:
            raise LsqError(f"--with takes {' and '.join(EXTRAS)}, not {name}.{suggestion(name, EXTRAS)}")
    if wanted and (on_grid or target == "c"):
        has = "Code for a grid takes many series already" if on_grid else "A C header is an accumulator already"
        raise LsqError(f"--with is for the NumPy and Numba modules. {has}.")
    if "series" in wanted and not has_series(model):
        raise LsqError(
            "Many series can share one pass only where the left side is a variable of its own, and there is no "
            "search, constraint, penalty or term without a coefficient. Leave out --with series."
        )
    return tuple(name for name in EXTRAS if name in wanted)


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
    """The code that `generate` gives with every extra, imported as a module."""
    return codegen.load(as_model(model), target)
