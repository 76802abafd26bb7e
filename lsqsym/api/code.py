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
from lsqsym.codegen.search import generate_search, load_search, model_and_search
from lsqsym.codegen.targets import refuse_foreign, target_named
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting import FitSpec, Result
from lsqsym.fitting.problem import argument_order, locating_faults, read_model, read_options, table_for
from lsqsym.model import Constants, Model
from lsqsym.model.declarations import given_names
from lsqsym.tables import Table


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
    table: str | None = None,
    by: Sequence[str] | str | None = None,
    weights: str | None = None,
    **reading: Any,
) -> codegen.Generated:
    """The source, and what its check found on made-up rows or on the table `check_on`.

    With `ridge`, the code takes λ as an argument. `extras` may name "accumulator" and "series". `variables` is the
    order of the arguments. `search`, `grid`, `table`, `by` and `weights` are as for the command.
    """
    declared = {"coefficients": coefficients, "constants": constants, "variables": variables, "search": search}
    spec = replace(FitSpec.of(model, declared), reading=read_options(reading))
    grid = [grid] if isinstance(grid, str) else grid
    if check_on is not None and (grid or not check):
        raise LsqError(
            f"--check-on does not go with {'--grid, which is checked on its own points' if grid else '--no-check'}."
        )
    sample = None if check_on is None else table_for(spec, check_on)
    read, wanted = read_model(spec, sample.names if sample else None)
    if wanted and (grid or target != "numpy" or (ridge is not None and ridge is not False)):
        raise LsqError(
            f"The model is not linear in {', '.join(wanted.names)}. A search makes many passes over arrays of rows, so "
            "it goes only with --target numpy, and with no --grid or --ridge. "
            f"To make it an argument of the code, give --const {wanted.names[0]}."
        )
    read = read.restricted(subject_to, ridge=ridge is not None and ridge is not False)
    read = read.replace(variables=argument_order(spec, read), undecided=None) if variables else read
    style = codegen.Options(name, precision, _extras(given_names(extras or ()), read, bool(grid)))
    style = replace(style, table=table, by=(by,) if isinstance(by, str) else tuple(by or ()), weights=weights)
    refuse_foreign(target_named(target), style)
    style = replace(style, command=command_for(model, constants, read, target, style, wanted, grid or ()))
    if grid:
        from lsqsym.algebra.grid import parse_grid
        from lsqsym.codegen.grid import generate_grid

        return generate_grid(read, parse_grid(grid), target, style, check)
    with _rows_to_check(sample, read) as rows:
        if wanted:
            return generate_search(read, wanted, style, rows, check)
        return codegen.generate(read, target, style, rows, checked=check)


def _extras(wanted: tuple[str, ...], model: Model, on_grid: bool) -> tuple[str, ...]:
    for name in wanted:
        if name not in EXTRAS:
            raise LsqError(f"--with takes {' and '.join(EXTRAS)}, not {name}.{suggestion(name, EXTRAS)}")
    if wanted and on_grid:
        raise LsqError("Code for a grid takes many series already. Leave out --with.")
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
    """A finished fit as a small function in the language of the file's name, checked against `predict`."""
    from lsqsym.codegen.export import FITTED, Clock, Finished, Undoing, export
    from lsqsym.fitting.solving import undoing

    path, axes = PurePath(file_name), result.time_axes
    notes = [f"{name} is in {axis.describe()}." for name, axis in axes.items()]
    clocks = {name: Clock(axis.origin, axis.seconds) for name, axis in axes.items()}
    variable = result.model.undone
    formula = variable and undoing(result, variable, result.points, FITTED)
    back = Undoing(variable, formula) if variable and formula is not None else None
    finished = Finished(result.model, result.curve, result.n, result.points, notes, clocks, back)
    return export(finished, path.suffix.lower(), path.stem, precision=precision, check=check)


def load(model: Model | str, target: str = "numpy") -> ModuleType:
    """The code that `generate` gives with every extra, imported as a module."""
    read, search = model_and_search(model, None)
    return load_search(read, search) if search and target == "numpy" else codegen.load(read, target)
