"""Generating code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from lsqsym import codegen
from lsqsym.api.check_data import require_columns, rows_to_check, table_to_check
from lsqsym.api.code_options import (
    labels_of,
    module_to_test,
    refuse_beside_system,
    require_searchable,
    settled,
    with_extras,
)
from lsqsym.api.code_template import from_template, refuse_beside_template
from lsqsym.api.command import command_for
from lsqsym.api.ranges import SpecOnRanges
from lsqsym.api.readings import tell_readings
from lsqsym.codegen.borrowed import what_to_give
from lsqsym.codegen.python.extras import allowed_extras, chosen_extras
from lsqsym.codegen.python.shipped_tests import shipped_tests
from lsqsym.codegen.robust import generate_robust, load_robust
from lsqsym.codegen.search import Search, generate_search, load_search
from lsqsym.codegen.spheres import generate_sphere, load_sphere
from lsqsym.codegen.systems.generate import generate_system, load_system
from lsqsym.codegen.targets import target_for, target_named
from lsqsym.errors import LsqError
from lsqsym.fitting import FitSpec
from lsqsym.fitting.posing import argument_order, read_model, read_options
from lsqsym.model import Constants, Model
from lsqsym.model.declarations import given_names
from lsqsym.model.means import as_variables, refuse_borrowing
from lsqsym.model.sphere_models import forms_of
from lsqsym.writing import write_files

GivenLevels = Mapping[str, Sequence[Any]] | Sequence[str] | str | None


def generate(model: Model | str, target: str | None = None, *, output: str | Path | None = None, **options: Any) -> str:
    """The source of a fitting function for this model, checked against independent solves.

    With `output`, it is also written to that file, and any tests beside it. `generated` has the other keywords.
    """
    made = generated(model, target, output=output, **options)
    tell_readings(made.model)
    if output is not None:
        write_files({Path(output): made.source, **made.files})
    return made.source


def generated(
    model: Model | str,
    target: str | None = None,
    *,
    name: str | None = None,
    precision: str = "double",
    check_on: Any = None,
    check: bool = True,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    subject_to: Sequence[str] | None = None,
    ridge: bool | float | None = None,
    levels: GivenLevels = None,
    loss: str | None = None,
    search: Mapping[str, Any] | Sequence[str] | None = None,
    grid: Sequence[str] | str | None = None,
    extras: Sequence[str] | str | None = None,
    variables: Sequence[str] | str | None = None,
    table: str | None = None,
    by: Sequence[str] | str | None = None,
    weights: str | None = None,
    template: str | Path | None = None,
    dbt: bool = False,
    output: str | Path | None = None,
    **reading: Any,
) -> codegen.Generated:
    """The source, and what its check found on made-up rows or on the table `check_on`.

    With `ridge`, the code takes λ as an argument. `extras` are those of `--with`. `variables` is the
    order of the arguments. `levels` lists each category's labels, as in {"g": ["A", "B"]}. `loss`, `search`,
    `grid`, `table`, `by`, `weights`, `dbt` and `template` are as for the command.
    `output` is the file that the source is meant for. With no `target`, its suffix chooses one.
    """
    if template is not None and target:
        raise LsqError("--template takes the place of --target. Leave one out.")
    declared = {"coefficients": coefficients, "constants": constants, "variables": variables, "search": search}
    declared |= {"levels": levels, "loss": loss, "subject_to": subject_to}
    axes = _as_tuple(grid)
    spec = replace(SpecOnRanges.of(model, declared), reading=read_options(reading), ranges=axes)
    on_grid = bool(axes)
    penalised = ridge is not None and ridge is not False
    data = table_to_check(spec, check_on, on_grid=on_grid, checked=check)
    written, searching = read_model(spec, data.names if data else None)
    written.require_known_functions()
    if variables:
        written = written.replace(variables=argument_order(spec, written), undecided=None)
    if written.equations:
        lacking = {"template": template, "grid": on_grid, "subject-to": subject_to, "ridge": penalised}
        refuse_beside_system(written, lacking | {"with": extras, "levels": levels, "loss": loss, "search": search})
    if written.sphere:
        forms_of(written).refuse_any({"--template": template, "--with": extras})
        forms_of(written).refuse_any({"--grid": on_grid, "--search": search}, "Leave that out.")
        searching = None
    if template is not None:
        others = {
            "name": name,
            "precision": precision != "double",
            "grid": on_grid,
            "subject-to": subject_to,
            "ridge": penalised,
            "levels": levels,
            "loss": loss,
            "table": table,
            "by": by,
            "weights": weights,
            "dbt": dbt,
        }
        refuse_beside_template(written, others)
        with rows_to_check(data, written, {}) as rows:
            made = from_template(written, Path(template), given_names(extras or ()), rows, output)
        return _with_what_to_give(made, language=None)

    target = target_for(Path(output) if output else None, target)
    if on_grid:
        refuse_borrowing(written, "A fit on a --grid")
    if searching:
        require_searchable(searching, target, ridge=penalised, on_grid=on_grid)
    style = codegen.Options(
        name,
        precision,
        file_name=Path(output or "").name,
        table=table,
        by=_as_tuple(by),
        weights=weights,
        dbt=dbt,
        levels=labels_of(spec, written),
        loss=spec.loss,
    )
    full = settled(written, target, style, spec.subject_to, penalised, on_grid)
    style = with_extras(style, extras, full, target, on_grid=on_grid)
    if data:
        require_columns(data, style)
    tested = module_to_test(style, output, checked=check)

    # The module is the same with tests or without, down to the command that it names.
    style = replace(style, extras=tuple(each for each in style.extras if each != "tests"))
    style = replace(style, command=command_for(model, constants, written, full, target, style, searching, axes))
    if target == "sql" and full.open_means:  # A query has no arguments.
        full = as_variables(full)
    with rows_to_check(data, full, spec.levels) as rows:
        made = _of_its_kind(full, target, style, searching, axes, rows, checked=check)
    made = _with_what_to_give(made, target_named(target).LANGUAGE)
    return _with_tests(made, style, tested) if tested else made


def _with_what_to_give(made: codegen.Generated, language: str | None) -> codegen.Generated:
    return replace(made, notes=[*what_to_give(made.model, language), *made.notes])


def _as_tuple(given: Sequence[str] | str | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _of_its_kind(
    model: Model,
    target: str,
    style: codegen.Options,
    search: Search | None,
    axes: Sequence[str],
    rows: dict[str, Any] | None,
    *,
    checked: bool,
) -> codegen.Generated:
    if model.equations:
        return generate_system(model, target, style, rows, checked=checked)
    if model.sphere:
        return generate_sphere(model, target, style, rows, checked)
    if axes:
        from lsqsym.algebra.grid import parse_grid
        from lsqsym.codegen.grid import generate_grid

        return generate_grid(model, parse_grid(axes, dict(model.values)), target, style, checked)
    if search:
        return generate_search(model, search, style, rows, checked)
    if style.loss:
        return generate_robust(model, style, rows, checked)
    return codegen.generate(model, target, style, rows, checked=checked)


def _with_tests(made: codegen.Generated, style: codegen.Options, module: Path) -> codegen.Generated:
    examples = [agreement.example for agreement in made.agreements if agreement.example]
    command = (*style.command[:2], "--with", "tests", "-o", module.name, *style.command[2:])
    tests = shipped_tests(made.model, replace(style, command=command), examples, module.name)
    return replace(made, files={module.with_name(f"test_{module.stem}.py"): tests})


def load(
    model: Model | str,
    target: str = "numpy",
    *,
    levels: GivenLevels = None,
    subject_to: Sequence[str] | str | None = None,
    loss: str | None = None,
    extras: Sequence[str] | str | None = None,
) -> ModuleType:
    """The code that `generate` gives, imported as a module. With no `extras`, it has all that the model allows."""
    spec = FitSpec.of(model, {"levels": levels, "loss": loss, "subject_to": subject_to})
    read, search = read_model(spec, None)
    read.require_known_functions()
    tell_readings(read)
    if read.equations:
        refuse_beside_system(read, {"subject-to": subject_to, "with": extras, "levels": levels, "loss": loss})
        return load_system(read, target)
    style = codegen.Options(levels=labels_of(spec, read), loss=spec.loss)
    read = settled(read, target, style, spec.subject_to)
    if read.sphere:
        return load_sphere(read, target, replace(style, extras=given_names(extras or ())))
    wanted = allowed_extras(read, style.loss) if extras is None else given_names(extras)
    if "tests" in wanted:
        raise LsqError("load writes no files, so it has no tests. Use generate, with output=.")
    style = replace(style, extras=chosen_extras(wanted, read, style.loss))
    if search and target == "numpy":
        return load_search(read, search, style)
    return load_robust(read, style) if style.loss else codegen.load(read, target, style)
