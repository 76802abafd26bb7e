"""One C99 header that fits a sample at a time, with no heap."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from math import floor, log10
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.c import shifts
from lsqsym.codegen.c.call_depth import stack_bytes, system_stack_bytes
from lsqsym.codegen.c.equations import SystemPrinter, SystemTables
from lsqsym.codegen.c.functions import RowFunctions
from lsqsym.codegen.c.loops import core_loops
from lsqsym.codegen.c.printing import REALS, CPrinter, FittingPrinter, function_name
from lsqsym.codegen.c.running import Program, run_on_rows
from lsqsym.codegen.comments import description, introduction, paragraph, printable, provenance
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.rendering import render
from lsqsym.codegen.systems.comments import system_equations
from lsqsym.codegen.systems.plan import SystemPlan
from lsqsym.codegen.systems.protocol import SystemOutcome, SystemRunner, SystemWeights
from lsqsym.codegen.targets import RIDGE, Array, Options, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.runtime import core
from lsqsym.runtime.solution import SMALL_TERM_SHARE

LANGUAGE, SUFFIXES, OPTIONS = "C", (".h", ".c", ".hpp", ".cpp", ".inc"), ("name", "precision")
TAKES_TEXT = False
FITS = ("splines",)
PROMISES_ONLY_DIGITS = False
WEIGHS_EACH_EQUATION = True
# The solve's arrays are on the stack, where this many need over 100 kB.
MOST_COEFFICIENTS = 64

_STATE_VERSION = 3  # Raise it whenever the state's fields, or what they mean, change.
# In the order of their codes.
_STATUSES = {
    "OK": "Success.",
    "BAD_SAMPLE": "A value or a term is not finite, or the weight is negative.",
    "OUT_OF_RANGE": "The squares of a term overflow or underflow. Use other units.",
    "BAD_ARGUMENT": "A constant, ridge or factor is not valid, or constants differ.",
    "TOO_FEW": "There are fewer samples than coefficients to fit.",
    "DEPENDENT": "The terms are dependent on these samples, to within rounding.",
    "NO_DIGITS": "Rounding leaves no correct digit. Centre the variables, or use fewer terms.",
}


def _printer(plan: Plan, options: Options) -> FittingPrinter:
    code = FittingPrinter(plan.arguments, options.name, options.precision)
    code.knots = {family: f"{code.prefix}_{name.lower()}" for family, name in plan.knots.items()}
    return code


def source(plan: Plan, options: Options) -> str:
    _require_room(plan.size, "coefficients")
    code = _printer(plan, options)
    return _header(
        plan,
        plan.model,
        code,
        options,
        [*(options.sphere.comment() if options.sphere else ()), *description(plan.derivation, LANGUAGE)],
        RowFunctions(plan, code),
        several=None,
        core_loops=core_loops(code.prefix),
        operations=plan.size + _degree(plan),
        stack=stack_bytes(plan, code.real),
    )


def system_source(plan: SystemPlan, options: Options) -> str:
    model, equations = plan.model, len(plan.model.equations)
    _require_room(len(model.coefficients), "coefficients")
    _require_room(plan.width - equations, "distinct terms")
    _require_room(equations, "equations")
    code = SystemPrinter(plan.arguments, options.name, options.precision)
    tables = SystemTables(plan, code)
    return _header(
        plan.union,
        model,
        code,
        options,
        introduction(model, LANGUAGE) + system_equations(model),
        RowFunctions(plan.union, code, equations, "measures"),
        several=tables,
        core_loops=core_loops(code.prefix, core.eliminate_last),
        # Each equation adds its part to a sum, and that is the product of a sum and two rounded multiples.
        operations=tables.largest + _degree(plan.union) + equations + 4,
        stack=system_stack_bytes(tables, code.real),
    )


def _require_room(count: int, things: str) -> None:
    if count > MOST_COEFFICIENTS:
        raise LsqError(f"C takes at most {MOST_COEFFICIENTS} {things}, not {count}. Use --target numba.")


def _degree(plan: Plan) -> int:
    return max(map(sum, plan.monomials))


def _header(
    plan: Plan, model: Model, code: FittingPrinter, options: Options, lines: list[str], row: RowFunctions, **solve: Any
) -> str:
    """`plan` says what is summed. `solve` is what differs between one equation and several."""
    if renamed := [f"{name} is {code.name(name)}" for name in code.respelled(plan.arguments)]:
        lines = [*lines, "", *paragraph(f"In the code, {', '.join(renamed)}.")]
    of_terms = plan.factors[: -row.responses]
    in_factors = {symbol.name for factor in of_terms for symbol in factor.expression.free_symbols}
    most_tenths = floor(-10 * log10(np.finfo(REALS[code.real]).eps / 2))
    return render(
        "c/header.h.jinja",
        plan=plan,
        model=model,
        code=code,
        sphere=options.sphere,
        description=[*provenance(options.command, printable), "", *lines],
        # Two different headers of one name then clash, where a plain guard would drop the second in silence.
        fingerprint=sha256(repr([lines, model.ridge, code.real]).encode()).hexdigest()[:8].upper(),
        statuses=_STATUSES,
        variables=[*map(code.name, model.variables)],
        inputs=[*map(code.name, model.inputs)],
        constants=[*map(code.name, model.constants)],
        unused_by_factors=[code.name(name) for name in (*model.inputs, *model.constants) if name not in in_factors],
        row=row,
        column_shift=shifts.of_columns(plan),
        sum_shift=shifts.of_sums(plan),
        lowest_shifts=shifts.lowest(plan),
        tables=[*_tables(plan)],
        layout=_layout(plan, code.real),
        small_term=round(1 / SMALL_TERM_SHARE),
        most_tenths=most_tenths,
        # Both are rounded down, so that `digits` never is rounded up.
        least_error=code.number(sp.Rational(f"{10 ** (-most_tenths / 10) * (1 - 1e-5):.5e}")),
        tenth=code.number(sp.Rational(1258925, 10**6)),
        splitter=code.number(sp.Integer(2**12 + 1 if code.is_float else 2**27 + 1)),
        turn=2 * sp.pi,
        log_2=sp.log(2),
        two_thirds=sp.Rational(2, 3),
        nan=code.number(sp.nan),
        **solve,
    )


def _layout(plan: Plan, precision: str) -> str:
    """Equal for two headers only if a state means the same to both."""
    factors = [(str(factor.expression), factor.shifted) for factor in plan.factors]
    sums = [(each.left, each.right) for each in plan.sums]
    meaning = [_STATE_VERSION, precision, plan.arguments, factors, plan.monomials, sums]
    return sha256(repr(meaning).encode()).hexdigest()[:8].upper()


def _tables(plan: Plan) -> Iterator[tuple[str, str, list[list[sp.Rational]]]]:
    """The name, caption and rows of each matrix that relates the columns to the model's terms, where those differ."""
    square = partial(sp.SparseMatrix, plan.size + 1, plan.size + 1)
    if plan.model.constraints:
        caption = "The combinations of terms that the constraints leave free, then the response less what they fix."
        yield "free_terms", caption, plan.free_terms.tolist()
    if plan.to_terms:
        yield "to_terms", "The model's terms from the unshifted columns.", square(plan.to_terms).tolist()[:-1]
        if plan.model.constraints:
            yield "free_columns", "The free combinations, of the unshifted columns.", plan.free_columns.tolist()
        else:
            yield "from_terms", "The unshifted columns from the model's terms.", square(plan.from_terms).tolist()


def runner(plan: Plan, source: str, options: Options, flags: Sequence[str] = ()) -> Runner:
    model, size = plan.model, plan.size
    program = Program(source, render("c/driver.c.jinja", model=model, code=_printer(plan, options)), flags)

    def run(given: Mapping[str, Any], weights: Array | None) -> Outcome:
        columns = np.broadcast_arrays(*(given[name] for name in model.variables), 1 if weights is None else weights)
        # Weighted rows go into three states, which puts merging to the test too.
        head = [len(columns[0]), 1 if weights is None else 3, given.get(RIDGE, 0), *map(given.get, model.constants)]
        output = program.run(np.array(head, float).tobytes() + np.column_stack(columns).astype(float).tobytes())
        (status, row, s_r, digits), *found = np.split(np.frombuffer(output), [4, 4 + size, 4 + 2 * size])
        if status:
            raise _refusal(int(status), int(row), model, given, options)
        return Outcome(found[0], found[1], float(s_r), float(digits), found[2])

    return run


def system_runner(plan: SystemPlan, source: str, options: Options, flags: Sequence[str] = ()) -> SystemRunner:
    model = plan.model
    size, equations = len(model.coefficients), len(model.equations)
    code = SystemPrinter(plan.arguments, options.name, options.precision)
    inputs = [*map(model.variables.index, model.inputs)]
    program = Program(source, render("c/equations_driver.c.jinja", model=model, code=code, inputs=inputs), flags)

    def run(given: Mapping[str, Any], weights: SystemWeights) -> SystemOutcome:
        stated = () if weights is None else weights if isinstance(weights, tuple) else (weights,)
        unread = [1] * (equations - len(stated))
        columns = np.broadcast_arrays(*(given[name] for name in model.variables), *stated, *unread)
        head = [len(columns[0]), len(stated), *map(given.get, model.constants)]
        output = program.run(np.array(head, float).tobytes() + np.column_stack(columns).astype(float).tobytes())
        parts = np.split(np.frombuffer(output), np.cumsum([4, size, size, equations]))
        (status, row, s_r, digits), coefficients, errors, s_r_each, fitted = parts
        if status:
            raise _refusal(int(status), int(row), model, given, options)
        return SystemOutcome(coefficients, errors, float(s_r), s_r_each, float(digits), fitted.reshape(-1, equations).T)

    return run


def _refusal(status: int, row: int, model: Model, given: Mapping[str, Any], options: Options) -> LsqError:
    """The row is negative if the solve refused, and not one sample."""
    name, text = [*_STATUSES.items()][status]
    refused = "the data" if row < 0 else ", ".join(f"{each} = {given[each][row]}" for each in model.variables)
    doubles_may_help = options.precision == "float" and name not in ("BAD_SAMPLE", "TOO_FEW")
    mend = " Floats may not be enough here, so try --precision double." if doubles_may_help else ""
    return LsqError(f"The C code refused {refused}. {text}{mend}")


def notes(plan: Plan, source: str, options: Options) -> list[str]:
    return _sizes(source, _printer(plan, options).prefix, stack_bytes(plan, options.precision))


def system_notes(plan: SystemPlan, source: str, options: Options) -> list[str]:
    code = SystemPrinter(plan.arguments, options.name, options.precision)
    return _sizes(source, code.prefix, system_stack_bytes(SystemTables(plan, code), code.real))


def _sizes(source: str, prefix: str, stack: int) -> list[str]:
    """What the compiler makes of the header. Like the check, this needs one."""
    statement = f"out[0] = sizeof({prefix}_state);\n        out[1] = sizeof({prefix}_result);"
    state, result = run_on_rows(source, "double", statement, np.zeros((1, 1)), 2)[0]
    return [
        f"{prefix}_state takes {state:,.0f} bytes, and {prefix}_result {result:,.0f}.",
        f"On a small chip, allow {stack:,} bytes of stack.",
    ]


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[CPrinter, str]:
    code = CPrinter(arguments, function_name(ascii_name(name)), precision)
    return code, code.prefix


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    statement = f"out[0] = {function}({', '.join(f'in[{k}]' for k in range(len(points)))});"
    return run_on_rows(source, precision, statement, np.column_stack([*points.values()] or [np.zeros(1)]), 1)[:, 0]


def grid_printer(measured: str, options: Options) -> CPrinter:
    return CPrinter([measured], options.name, options.precision)


def grid_source(**context: Any) -> str:
    return render("grid/c.jinja", **context)


def grid_coefficients(source: str, options: Options, values: Array, count: int) -> Array:
    prefix = CPrinter([], options.name, options.precision).prefix
    return run_on_rows(source, options.precision, f"{prefix}_coefficients(in, out);", values, count)
