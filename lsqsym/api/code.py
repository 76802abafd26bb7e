"""Generating code."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym import codegen
from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Rows, read_options
from lsqsym.model import Constants, Model, as_model
from lsqsym.tables import open_table


def generate(
    model: Model | str,
    target: str = "numpy",
    *,
    name: str | None = None,
    precision: str = "double",
    check_on: Any = None,
    check: bool = True,
    **options: Any,
) -> str:
    """The source of a fitting function for this model, checked against independent solves.

    The check runs on made-up rows, or on the table `check_on`. `options` are as for `fit`.
    """
    return generate_checked(model, target, codegen.Options(name, precision), check_on, check, **options).source


def generate_checked(
    model: Model | str,
    target: str,
    style: codegen.Options,
    data: Any,
    check: bool,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    **reading: Any,
) -> codegen.Generated:
    options = read_options(reading)
    if data is None:
        return codegen.generate(
            as_model(model, coefficients=coefficients, constants=constants), target, style, checked=check
        )
    if not check:
        raise LsqError("Give --check-on or --no-check, not both.")
    table = open_table(data, options)
    model = as_model(model, table.names, coefficients=coefficients, constants=constants)
    columns = table.read([*model.variables, *model.constants])
    rows = dict(columns.values)
    for name in model.constants:
        if len(values := np.unique(rows[name])) != 1:
            raise LsqError(f"To check on data, the column {name} must hold the constant's one value.")
        rows[name] = values.reshape(())
    with Rows(columns, [], None).locating_faults():
        return codegen.generate(model, target, style, rows)


def load(model: Model | str, target: str = "numpy") -> ModuleType:
    """The source that `generate` gives, imported as a module."""
    return codegen.load(as_model(model), target)
