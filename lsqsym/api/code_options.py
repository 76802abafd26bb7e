"""Settles what code is to be generated for, and refuses options that do not go together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsqsym.codegen import Options
from lsqsym.codegen.python.extras import chosen_extras
from lsqsym.codegen.search import Search
from lsqsym.codegen.support import refuse_unsupported
from lsqsym.codegen.systems.generate import ONE_AT_A_TIME, refuse_unplanned
from lsqsym.codegen.targets import Labels, refuse_foreign, target_named
from lsqsym.errors import LsqError
from lsqsym.fitting import FitSpec
from lsqsym.model import Model
from lsqsym.model.declarations import given_names
from lsqsym.model.expansion import expanded, require_categories, require_levels
from lsqsym.model.level_constraints import restricted_with_levels
from lsqsym.model.sphere_models import forms_of

NAME_THE_OUTPUT = "Name that with -o FILE, or output= in Python."


def require_searchable(search: Search, target: str, *, ridge: bool, on_grid: bool) -> None:
    if target != "numpy" or ridge or on_grid:
        raise LsqError(
            f"The model is not linear in {', '.join(search.names)}. A search makes many passes over arrays of rows, so "
            "it goes only with --target numpy, and with no --grid or --ridge. "
            f"To make it an argument of the code, give --const {search.names[0]}."
        )


def refuse_beside_system(model: Model, options: Mapping[str, Any]) -> None:
    refuse_unplanned(model)
    for option, value in options.items():
        if value:
            raise LsqError(f"--{option} does not go with code for several equations. Leave it out. {ONE_AT_A_TIME}")


def with_extras(
    style: Options, extras: Sequence[str] | str | None, model: Model, target: str, *, on_grid: bool
) -> Options:
    """The options are then complete, so any that the target would ignore are refused here."""
    style = replace(style, extras=chosen_extras(given_names(extras or ()), model, style.loss))
    if style.extras and on_grid:
        raise LsqError("Code for a grid is one dot product, and takes many series already. Leave out --with.")
    refuse_foreign(target_named(target), style)
    return style


def module_to_test(style: Options, output: str | Path | None, *, checked: bool) -> Path | None:
    """The file that `--with tests` is to test, if tests are wanted."""
    if "tests" not in style.extras:
        return None
    need = "--with tests writes the check's answers in a file beside the module."
    if not checked:
        raise LsqError(f"{need} Leave out --no-check.")
    if output is None:
        raise LsqError(f"{need} {NAME_THE_OUTPUT}")
    return Path(output)


def labels_of(spec: FitSpec, model: Model) -> Labels:
    require_categories(model, spec.levels)
    return tuple((name, tuple(labels)) for name, labels in spec.levels.items())


def settled(
    model: Model,
    target: str,
    style: Options,
    subject_to: Sequence[str],
    ridge: bool = False,
    on_grid: bool = False,
) -> Model:
    """With its constraints, and a term for each level."""
    if model.sphere:
        forms_of(model).refuse_any({"--subject-to": subject_to, "--ridge": ridge})
        return model
    refuse_unsupported(model, target, style, on_grid)  # Before levels are asked for in vain.
    levels = dict(style.levels)
    require_levels(model, levels, "Generated code")
    full = restricted_with_levels(model, levels, subject_to, ridge=ridge)
    full.require_numeric_constraints("Generated code")
    full = expanded(full, levels, "Generated code") if model.has_categories_or_splines else full
    if lost := {*model.categories} - {*full.categories}:
        raise LsqError(
            f"The only level of {min(lost)} is the reference, which has no coefficient. List all its levels."
        )
    refuse_unsupported(full, target, style, on_grid)
    return full
