"""One C99 header that fits a sample at a time, with no heap."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from math import ceil
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.c.columns import Columns
from lsqsym.codegen.c.errors import row_rounding
from lsqsym.codegen.c.printing import REALS, CPrinter, FittingPrinter, function_name
from lsqsym.codegen.c.running import Program, run_on_rows
from lsqsym.codegen.layout import description, paragraph, printable, provenance, render
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.targets import RIDGE, Array, Options, Outcome, Runner
from lsqsym.errors import LsqError

LANGUAGE, SUFFIXES, OPTIONS = "C", (".h", ".c", ".hpp", ".cpp", ".inc"), ("precision",)
# A sample costs the square of this, and the header's tables index columns with bytes.
MOST_COEFFICIENTS = 64

_STATE_VERSION = 2  # Raise it whenever the state's fields, or what they mean, change.
# The sizes that a sample's columns may have, and the norm that a merged column may have.
_LIMITS = {
    "float": {"smallest": "1e-18f", "term": "1e24f", "response": "1e17f", "norm": "1e33f"},
    "double": {"smallest": "1e-153", "term": "1e150", "response": "1e150", "norm": "1e160"},
}
# As powers of two: past `large` or `small`, a number is scaled `down` or `up`. A root then comes `back`.
_SCALING = {
    "float": {"large": 50, "down": -64, "small": -38, "up": 100, "back": -50},
    "double": {"large": 400, "down": -600, "small": -400, "up": 700, "back": -350},
}
# In the order of their codes.
_STATUSES = {
    "OK": "Success.",
    "BAD_SAMPLE": "A value or a term is not finite, or the weight is negative.",
    "OUT_OF_RANGE": "A term or its squares overflow or underflow. Use other units.",
    "BAD_ARGUMENT": "A constant, the ridge or the forgetting factor is not valid.",
    "TOO_FEW": "There are fewer samples than coefficients to fit.",
    "DEPENDENT": "The terms are dependent on these samples, to within rounding.",
    "NO_DIGITS": "Rounding leaves no correct digit. Centre the variables, or use fewer terms.",
}


def _printer(plan: Plan, options: Options) -> FittingPrinter:
    return FittingPrinter(plan.arguments, options.name, options.precision)


def source(plan: Plan, options: Options) -> str:
    if plan.size > MOST_COEFFICIENTS:
        raise LsqError(f"C takes at most {MOST_COEFFICIENTS} coefficients, not {plan.size}. Use --target numba.")
    code, model = _printer(plan, options), plan.model
    lines = description(plan.derivation)
    if renamed := [f"{name} is {code.name(name)}" for name in plan.arguments if code.name(name) != name]:
        lines += ["", *paragraph(f"In the code, {', '.join(renamed)}.")]
    in_factors = {symbol.name for factor in plan.factors[:-1] for symbol in factor.expression.free_symbols}
    columns, degree = Columns(plan), max(map(sum, plan.monomials))
    rounding = [*map(columns.ordered, row_rounding(plan, _printer(plan, options)))]
    return render(
        "c/header.h.jinja",
        plan=plan,
        model=model,
        code=code,
        description=[*provenance(options.command, printable), "", *lines],
        # Two different headers of one name then clash, where a plain guard would drop the second in silence.
        fingerprint=sha256(repr([lines, model.ridge, code.real]).encode()).hexdigest()[:8].upper(),
        layout=_layout(plan, columns, code.real),
        statuses=_STATUSES,
        variables=[*map(code.name, model.variables)],
        inputs=[*map(code.name, model.inputs)],
        constants=[*map(code.name, model.constants)],
        unused_by_factors=[code.name(name) for name in (*model.inputs, *model.constants) if name not in in_factors],
        rounding=rounding,
        in_rounding={*re.findall(r"(?<![\w.])\w+", str(rounding))},
        columns=columns,
        shift_steps=columns.shift_steps(),
        degree=degree,
        steps=8 + plan.size + degree,  # Wide operations that stand between a sample and a coefficient.
        stack=_stack_bytes(plan, code.real),
        limits=_LIMITS[code.real],
        scaling={name: code.number(sp.Integer(2) ** power) for name, power in _SCALING[code.real].items()},
        splitter=code.number(sp.Integer(2**12 + 1 if code.is_float else 2**27 + 1)),
        turn=sp.Rational((2 * sp.pi).evalf(40)),
        log_2=sp.log(2),
        two_thirds=sp.Rational(2, 3),
        nan=code.number(sp.nan),
    )


def _layout(plan: Plan, columns: Columns, precision: str) -> str:
    """Equal for two headers only if a state means the same to both."""
    factors = [(str(factor.expression), factor.shifted) for factor in plan.factors]
    meaning = [_STATE_VERSION, precision, plan.arguments, factors, columns.ordered(plan.monomials)]
    return sha256(repr(meaning).encode()).hexdigest()[:8].upper()


def _stack_bytes(plan: Plan, precision: str) -> int:
    """An allowance for the deepest call on a small chip, apart from the state that merging copies."""
    width = plan.size + 1
    numbers = 90 + 17 * width + 3 * len(plan.factors)
    if plan.row_rounding:
        numbers += 4 * width + 100  # The C library's functions have frames of their own.
    if plan.to_terms or plan.model.is_restricted:
        numbers += 8 * width
    if plan.model.is_restricted:
        numbers += width * (width + 2) + 30
    return 50 * ceil(numbers * np.dtype(REALS[precision]).itemsize / 50)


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
            refused = (
                "the data" if row < 0 else ", ".join(f"{name} = {given[name][int(row)]}" for name in model.variables)
            )
            doubles_may_help = options.precision == "float" and status > 1 and len(columns[0]) >= size
            mend = " Or use --precision double." if doubles_may_help else ""
            raise LsqError(f"The C code refused {refused}. {[*_STATUSES.values()][int(status)]}{mend}")
        return Outcome(found[0], found[1], float(s_r), float(digits), found[2])

    return run


def notes(plan: Plan, source: str, options: Options) -> list[str]:
    """What the compiler makes of the header. Like the check, this needs one."""
    prefix = _printer(plan, options).prefix
    statement = f"out[0] = sizeof({prefix}_state);\n        out[1] = sizeof({prefix}_result);"
    state, result = run_on_rows(source, "double", statement, np.zeros((1, 1)), 2)[0]
    stack = _stack_bytes(plan, options.precision)
    return [
        f"{prefix}_state takes {state:,.0f} bytes, and {prefix}_result {result:,.0f}.",
        f"On a small chip, allow {stack:,} bytes of stack, or {stack + state:,.0f} for {prefix}_merge.",
    ]


def curve_printer(arguments: tuple[str, ...], name: str, precision: str) -> tuple[CPrinter, str]:
    code = CPrinter(arguments, function_name(ascii_name(name)), precision)
    return code, code.prefix


def curve_values(source: str, function: str, points: Mapping[str, Array], precision: str) -> Array:
    statement = f"out[0] = {function}({', '.join(f'in[{k}]' for k in range(len(points)))});"
    rows = np.column_stack([*points.values()]) if points else np.zeros((1, 1))
    return run_on_rows(source, precision, statement, rows, 1)[:, 0]
