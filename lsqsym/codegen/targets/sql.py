"""One query that fits each group of a table, in DuckDB, SQLite or PostgreSQL."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen.comments import description, provenance
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.rendering import environment
from lsqsym.codegen.sql import dbt
from lsqsym.codegen.sql.curves import CurvePrinter
from lsqsym.codegen.sql.printing import SqlPrinter, quoted, require_distinct, require_one_line, wrapped
from lsqsym.codegen.sql.rows import LEAST_TAIL, Rows
from lsqsym.codegen.sql.running import run_query
from lsqsym.codegen.sql.solving import MOST_COEFFICIENTS, Solve
from lsqsym.codegen.targets import Array, Options, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model.expansion import ordinary
from lsqsym.naming import Names
from lsqsym.runtime.solution import DEPENDENT_SHARE, SMALL_TERM_SHARE, TINY

LANGUAGE, SUFFIXES, OPTIONS = "SQL", (".sql",), ("table", "by", "weights", "dbt")
TAKES_TEXT = True
FITS = ("splines",)
PROMISES_ONLY_DIGITS = True

_STAGES = """readings splines factors census origin located shifted terms sums constants solution trial
    residuals refined bounded judged"""
_EPSILON = "1.2e-16"
_CONSTANTS = [
    ("epsilon", _EPSILON, "One rounding, and a little more."),
    ("tiny", TINY, "It keeps a divisor from being zero."),
    ("long_data", 100_000, "Rows. Up to so many, the residuals are always summed."),
    ("close_fit", "1e-4", "S_r is mostly cancellation below this share of the size squared."),
    ("long_integer", "1e15", "A value of this size may have been rounded on its way to a double."),
    ("small_term", SMALL_TERM_SHARE / 2, "A coefficient counts as small below the value that gives this share of y."),
    ("most_variance_error", 0.1, "Past this, sums in doubles cannot tell the terms apart."),
    ("dependent_share", DEPENDENT_SHARE, "Nor can anything, if rounding the data is this share of a term's remainder."),
]
# The columns that the templates name for themselves.
_WORDS = """id n dropped weight heaviest counted usable complete sound deviation spread residual recounted is_refined
    squares rounding size step_size norm_y error_y explained conditioning angle moved doubt variance_error has_spread
    status digits s_r s_r_by_sums s_t r2 in_products in_residual on_way_back tail"""
_RESERVED = [*_WORDS.split(), *(name for name, _, _ in _CONSTANTS)]
_MENDS = {
    "bad values": "A term is not finite or is far out of range, or a weight is negative.",
    "too few rows": "Add rows, or remove a term.",
}


def source(plan: Plan, options: Options) -> str:
    table, model, keys = _require_possible(plan, options), plan.model, [*dict.fromkeys(options.by)]
    key_names = [f"key{k}" for k in range(len(keys))]
    code = SqlPrinter(plan.arguments, [*_RESERVED, *key_names])
    rows = Rows(plan, code, options.weights is not None)
    outputs = [*keys, *model.coefficients, *(f"{name}_se" for name in model.coefficients)]
    outputs += ["s_r", "r2", "digits", "n", "dropped", "status"]
    # In SQLite, a stage with the table's name would hide the table.
    stages = Names([table.lower()])
    text = (
        environment()
        .get_template("sql/query.sql.jinja")
        .render(
            plan=plan,
            code=code,
            rows=rows,
            solve=Solve(rows, stages),
            constants=[*_CONSTANTS, *_roundings(rows)],
            comment=[*provenance(options.command), "", *description(plan.derivation, LANGUAGE)],
            stage={name: stages.new(name) for name in _STAGES.split()},
            table=dbt.TABLE if options.dbt else quoted(table),
            end="" if options.dbt else ";",  # dbt puts the query inside a statement of its own.
            variables=[(f"t.{quoted(name)}", code.name(name)) for name in model.variables],
            keys=[(f"t.{quoted(name)}", own) for name, own in zip(keys, key_names, strict=True)],
            weight=None if options.weights is None else f"t.{quoted(options.weights)}",
            outputs=[*map(quoted, _told_apart(outputs))],
        )
    )
    query = wrapped(text)
    return dbt.as_model(query, table) if options.dbt else query


def _roundings(rows: Rows) -> Iterator[tuple[str, str, str]]:
    """The constants that count a model's own operations. Each factor of a column is a shift and a product."""
    size = rows.plan.size
    in_column = 2 * max(map(sum, rows.plan.monomials))

    def roundings(count: int) -> str:
        return f"{count} * {_EPSILON}"

    yield "in_products", roundings(2 * in_column + size + 2), "Of two columns, their weighted product, and the solve."
    yield "in_residual", roundings(in_column + size + 1), "Of a column, its multiple, and the differences."
    if rows.plan.is_multiplied_out:
        yield "on_way_back", roundings(in_column + 2 * size), "Of the origin's powers, and two sums over the terms."
    if rows.has_tails:
        yield "tail", LEAST_TAIL, "The most that a flush of a sum, or of a step of the solve, takes away."


def _told_apart(columns: list[str]) -> list[str]:
    """SQLite and DuckDB ignore case, so of N and n the later becomes n_2."""
    names = Names()
    return [name + names.new(name.lower())[len(name.lower()) :] for name in columns]


def _require_possible(plan: Plan, options: Options) -> str:
    """Returns the table's name."""
    model = plan.model
    if plan.size > MOST_COEFFICIENTS:
        raise LsqError(f"SQL takes at most {MOST_COEFFICIENTS} coefficients, not {plan.size}. Use --target numpy.")
    if model.is_restricted:
        raise LsqError("SQL takes no --subject-to or --ridge. Put a constraint into the model, or use --target numpy.")
    if model.constants:
        raise LsqError(
            f"A query has no arguments, so give {model.constants[0]} a value: --const {model.constants[0]}=1."
        )
    if options.table is None:
        raise LsqError("A query needs the name of the table to fit. Give --table NAME.")
    require_one_line(options.table)
    require_distinct(model.variables)
    return options.table


def runner(plan: Plan, source: str, options: Options) -> Runner:
    model, size = plan.model, plan.size
    taken = {name.lower() for name in model.variables}

    @cache
    def query(weighted: bool) -> tuple[str, Options]:
        """The source itself, unless it lacks weights, or one column would have to play two parts."""
        names = Names(taken)
        by = tuple(name if names.new(name.lower()) == name.lower() else names.new("key") for name in options.by)
        weights = options.weights
        if weighted if weights is None else names.new(weights.lower()) != weights.lower():
            weights = names.new("weight")
        wanted = replace(options, by=by, weights=weights)
        text = source if wanted == options else _source(plan, wanted)
        return dbt.compiled(text) if options.dbt else text, wanted

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        text, used = query(weights is not None)
        variables = {name: given[name] for name in model.variables}
        columns = variables | dict.fromkeys(used.by, 1)
        if used.weights is not None:
            columns[used.weights] = 1 if weights is None else weights
        found = run_query(text, used.table or "", columns)
        *numbers, _, _, status = found[0][len(used.by) :] if found else (0, 0, "too few rows")
        if status != "ok":
            mend = _MENDS.get(status, "Centre the variables, or remove a term.")
            raise LsqError(f"The query refused the data, with the status '{status}'. {mend}")
        coefficients, errors, (s_r, _, digits) = np.split(np.array(numbers, float), [size, 2 * size])
        offset, *terms = (evaluate(part, variables) for part in (model.offset, *ordinary(model).terms))
        fitted = sum(map(np.multiply, coefficients, terms), offset + np.zeros(len(given[model.variables[0]])))
        return Outcome(coefficients, errors, float(s_r), float(digits), fitted)

    return run


_source = source  # The runner's argument hides the function.


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[SqlPrinter, str]:
    """The function is a column of results, so it must not pass for an input."""
    clashes = name.lower() in map(str.lower, arguments)
    return CurvePrinter(arguments), quoted(f"{name}_fitted" if clashes else name)


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    # A model of dates reads the time elapsed from a column of its own.
    columns = {f"{name}_elapsed": column for name, column in points.items()} | dict(points)
    require_distinct(points)
    # The query runs as it stands: inside another, it could be too deep for SQLite's parser.
    rows = run_query(source, "data", columns or {"unused": [0]})
    names = [*map(quoted, rows[0].keys())]
    place = len(names) - 1 - names[::-1].index(function)  # The results follow the table's own columns.
    return np.array([row[place] for row in rows], float)
