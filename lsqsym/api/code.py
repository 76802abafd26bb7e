"""Generating code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym import codegen
from lsqsym.api.command import command_for
from lsqsym.codegen.python.extras import allowed_extras, chosen_extras
from lsqsym.codegen.python.shipped_tests import shipped_tests
from lsqsym.codegen.robust import generate_robust, load_robust
from lsqsym.codegen.search import generate_search, load_search, model_and_search
from lsqsym.codegen.support import refuse_unsupported
from lsqsym.codegen.targets import Labels, refuse_foreign, target_named
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting import FitSpec, Result
from lsqsym.fitting.posing import argument_order, read_model, read_options, table_for
from lsqsym.fitting.rows import locating_faults
from lsqsym.model import Constants, Model
from lsqsym.model.declarations import given_names
from lsqsym.model.expansion import Levels, expanded, require_categories
from lsqsym.naming import find_name
from lsqsym.tables import Table
from lsqsym.tables.levels import key_of
from lsqsym.wording import abridged
from lsqsym.writing import write_files

GivenLevels = Mapping[str, Sequence[Any]] | Sequence[str] | str | None
_NAME_THE_OUTPUT = "Name that with -o FILE, or output= in Python."
_NOT_RUN = "lsqsym cannot run a template's output. --with tests gives rows and answers to test it with."


def generate(model: Model | str, target: str = "numpy", *, output: str | Path | None = None, **options: Any) -> str:
    """The source of a fitting function for this model, checked against independent solves.

    With `output`, it is also written to that file, and any tests beside it. `generated` has the other keywords.
    """
    made = generated(model, target, output=output, **options)
    if output is not None:
        write_files({Path(output): made.source, **made.files})
    return made.source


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
    `output` is the file that the source is meant for.
    """
    declared = {"coefficients": coefficients, "constants": constants, "variables": variables, "search": search}
    spec = replace(FitSpec.of(model, declared | {"levels": levels, "loss": loss}), reading=read_options(reading))
    grid = [grid] if isinstance(grid, str) else grid
    penalised = ridge is not None and ridge is not False
    if check_on is not None and (grid or not check):
        raise LsqError(
            f"--check-on does not go with {'--grid, which is checked on its own points' if grid else '--no-check'}."
        )
    sample = None if check_on is None else table_for(spec, check_on)
    read, wanted = read_model(spec, sample.names if sample else None)
    written = read.replace(variables=argument_order(spec, read), undecided=None) if variables else read
    if template is not None:
        others: dict[str, Any] = {
            "target": target != "numpy",
            "name": name,
            "precision": precision != "double",
            "grid": grid,
        }
        others |= {"subject-to": subject_to, "ridge": penalised, "levels": levels, "loss": loss}
        _refuse_beside_template(written, others | {"table": table, "by": by, "weights": weights, "dbt": dbt})
        with _rows_to_check(sample, written, {}) as rows:
            return _from_template(written, Path(template), given_names(extras or ()), rows, output)
    if wanted and (grid or target != "numpy" or penalised):
        raise LsqError(
            f"The model is not linear in {', '.join(wanted.names)}. A search makes many passes over arrays of rows, so "
            "it goes only with --target numpy, and with no --grid or --ridge. "
            f"To make it an argument of the code, give --const {wanted.names[0]}."
        )
    style = codegen.Options(name, precision, levels=_labels(spec, read), loss=spec.loss, dbt=dbt)
    style = replace(style, table=table, by=(by,) if isinstance(by, str) else tuple(by or ()), weights=weights)
    read = _settled(written, target, style, subject_to, penalised, bool(grid))
    style = replace(style, extras=chosen_extras(given_names(extras or ()), read, style.loss))
    if style.extras and grid:
        raise LsqError("Code for a grid is one dot product, and takes many series already. Leave out --with.")
    refuse_foreign(target_named(target), style)
    if sample:
        _require_columns(sample, style)
    style = replace(style, file_name=Path(output or "").name)
    has_tests = "tests" in style.extras
    if has_tests and (output is None or not check):
        raise LsqError(
            "--with tests writes the check's answers in a file beside the module. "
            + (_NAME_THE_OUTPUT if check else "Leave out --no-check.")
        )
    style = replace(style, extras=tuple(name for name in style.extras if name != "tests"))
    style = replace(style, command=command_for(model, constants, written, read, target, style, wanted, grid or ()))
    if grid:
        from lsqsym.algebra.grid import parse_grid
        from lsqsym.codegen.grid import generate_grid

        return generate_grid(read, parse_grid(grid), target, style, check)
    with _rows_to_check(sample, read, spec.levels) as rows:
        if wanted:
            made = generate_search(read, wanted, style, rows, check)
        elif style.loss:
            made = generate_robust(read, style, rows, check)
        else:
            made = codegen.generate(read, target, style, rows, checked=check)
    return _with_tests(made, style, Path(output)) if has_tests and output else made


def _with_tests(made: codegen.Generated, style: codegen.Options, module: Path) -> codegen.Generated:
    examples = [agreement.example for agreement in made.agreements if agreement.example]
    command = (*style.command[:2], "--with", "tests", "-o", module.name, *style.command[2:])
    tests = shipped_tests(made.model, replace(style, command=command), examples, module.name)
    return replace(made, files={module.with_name(f"test_{module.stem}.py"): tests})


def _refuse_beside_template(model: Model, options: Mapping[str, Any]) -> None:
    for option, value in options.items():
        if value:
            raise LsqError(f"--{option} does not go with --template, which is given only a plain fit's statements.")
    if model.searched:
        name = model.searched[0]
        raise LsqError(f"The model is not linear in {name}, and a template cannot search. Give --const {name}.")
    if model.categories or model.is_restricted:
        raise LsqError("A template cannot take a category, a constraint or a ridge. Use --target numpy.")


def _from_template(
    model: Model, template: Path, extras: Sequence[str], rows: dict[str, Any] | None, output: str | Path | None
) -> codegen.Generated:
    from lsqsym.codegen.templating.answers import reference_answers
    from lsqsym.codegen.templating.rendering import rendered

    if others := [name for name in extras if name != "tests"]:
        raise LsqError(f"With --template, --with takes only tests, not {others[0]}.")
    if rows is not None and not extras:
        raise LsqError("A template's output cannot be checked. Add --with tests, to get the answers for your rows.")
    if extras and output is None:
        raise LsqError(f"--with tests writes a file beside the output. {_NAME_THE_OUTPUT}")
    model = expanded(model, {}, "A template") if model.has_categories_or_splines else model
    made = codegen.Generated(model, rendered(model, template), [], notes=[_NOT_RUN])
    if not extras or output is None:
        return made
    answers = Path(output).with_name(f"test_{Path(output).stem}.json")
    return replace(made, files={answers: reference_answers(model, rows)})


def _labels(spec: FitSpec, model: Model) -> Labels:
    require_categories(model, spec.levels)
    return tuple((name, tuple(labels)) for name, labels in spec.levels.items())


def _settled(
    model: Model,
    target: str,
    style: codegen.Options,
    subject_to: Sequence[str] | str | None,
    ridge: bool = False,
    on_grid: bool = False,
) -> Model:
    """With a term for each level, and then its constraints, which name those terms' coefficients."""
    refuse_unsupported(model, target, style, on_grid)  # Before levels are asked for in vain.
    full = expanded(model, dict(style.levels), "Generated code") if model.has_categories_or_splines else model
    if lost := {*model.categories} - {*full.categories}:
        raise LsqError(
            f"The only level of {min(lost)} is the reference, which has no coefficient. List all its levels."
        )
    full = full.restricted(subject_to, ridge=ridge)
    refuse_unsupported(full, target, style, on_grid)
    return full


def _require_columns(table: Table, style: codegen.Options) -> None:
    """The query reads its keys and weights, though the check does not."""
    for name in filter(None, (*style.by, style.weights)):
        if find_name(name, table.names) is None:
            raise LsqError(
                f"The query reads a column {name}, which the data of --check-on lacks.{suggestion(name, table.names)} "
                f"Its columns are {abridged(table.names, 12)}."
            )


@contextmanager
def _rows_to_check(table: Table | None, model: Model, levels: Levels) -> Iterator[dict[str, Any] | None]:
    if table is None:
        yield None
        return
    constants = model.unset_constants
    numbers = [name for name in (*model.variables, *constants) if name not in levels]
    columns = table.read(numbers, categories=levels)
    rows = {name: columns.values[key_of(name) if name in levels else name] for name in (*numbers, *levels)}
    for name in constants:
        if len(values := np.unique(rows[name])) != 1:
            raise LsqError(f"To check on data, the column {name} must hold the constant's one value.")
        rows[name] = values.reshape(())
    with locating_faults(columns):
        yield rows


def export(result: Result, file_name: str, *, precision: str = "double", check: bool = True) -> str:
    """A finished fit as a small function in the language of the file's name, checked against `predict`."""
    from lsqsym.codegen.export import FITTED, Clock, Finished, Undoing, export
    from lsqsym.fitting.answers.inversion import undoing
    from lsqsym.fitting.written import splines_of, written_curve

    path, axes = PurePath(file_name), result.time_axes
    notes = [f"{name} is in {axis.describe()}." for name, axis in axes.items()]
    clocks = {name: Clock(axis.origin, axis.seconds) for name, axis in axes.items()}
    variable = result.model.left_variable
    formula = variable and undoing(result, variable, result.points, FITTED)
    back = Undoing(variable, formula) if variable and formula is not None else None
    splines = [*splines_of(result)] if result.model.splines else []
    finished = Finished(
        result.model, written_curve(result), result.n, result.points, notes, clocks, back, result.levels, splines
    )
    return export(finished, path.suffix.lower(), path.stem, precision=precision, check=check)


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
    spec, (read, search) = FitSpec.of(model, {"levels": levels, "loss": loss}), model_and_search(model, None)
    style = codegen.Options(levels=_labels(spec, read), loss=spec.loss)
    read = _settled(read, target, style, subject_to)
    wanted = allowed_extras(read, style.loss) if extras is None else given_names(extras)
    if "tests" in wanted:
        raise LsqError("load writes no files, so it has no tests. Use generate, with output=.")
    style = replace(style, extras=chosen_extras(wanted, read, style.loss))
    if search and target == "numpy":
        return load_search(read, search, style)
    return load_robust(read, style) if style.loss else codegen.load(read, target, style)
