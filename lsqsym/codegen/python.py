"""The spelling and the template values that the Python targets share."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, ClassVar

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.layout import description, literal, printable
from lsqsym.codegen.plan import Harmonic, Plan
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.targets import Options
from lsqsym.errors import LsqError
from lsqsym.model import to_text

_RESERVED = {
    *keyword.kwlist,
    "np",
    "self",
    "weights",
    "ridge",
    "origin",
    "multipliers",
    "rows",
    "series",
    "factors",
    "Result",
    "FitError",
    "Array",
}


class PythonPrinter(Printer):
    functions: ClassVar = {
        **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        "Abs": "abs",
        "Min": "minimum",
        "Max": "maximum",
        "Heaviside": "heaviside",
    }

    def __init__(self, arguments: Iterable[str], reserved: Iterable[str] = ()) -> None:
        super().__init__(arguments, {*_RESERVED, *reserved, *(name for name in dir(builtins) if name.islower())})

    def spell(self, name: str) -> str:
        usable = name.isidentifier() and name[0] != "_" and unicodedata.is_normalized("NFKC", name) and len(name) < 30
        return name if usable else ascii_name(name)

    def number(self, value: sp.Expr) -> str:
        if value in (sp.pi, sp.E):
            return f"np.{str(value).lower()}"
        return (
            str(value)
            if value.is_Integer and abs(value) < 2**31
            else re.sub("inf|nan", r"np.\g<0>", super().number(value))
        )

    def call(self, function: str, *arguments: str) -> str:
        return f"np.{function}({', '.join(arguments)})"

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent.is_Integer:
            return f"{self.operand(base, sp.Add, sp.Mul, sp.Pow)} ** {exponent}"
        return self.call("power", repr(float(base)) if base.is_Rational else self.plain(base), self.plain(exponent))

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        # Whole numbers in both branches would give an integer array.
        return self.call("where", condition, then + ".0" * then.lstrip("-").isdigit(), otherwise)

    def wide_number(self, number: sp.Rational) -> str:
        high = float(number)
        low = float(number - sp.Rational(high))
        return f"_Wide({high!r}, {low!r})" if low else f"_Wide({high!r})"

    def widen(self, plain: str) -> str:
        return f"_Wide({plain})"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        if operator == "+":
            return f"{left} + {right}"
        return " * ".join(f"({part})" if _is_sum(part) else part for part in (left, right))

    def exact(self, entry: sp.Expr) -> str:
        """An entry of a matrix, in arithmetic that works on floats and on Decimals."""
        number, rest = entry.as_coeff_Mul()
        if number.is_Integer:
            factors = [self.plain(factor) for factor in rest.as_ordered_factors() if factor != 1]
            return " * ".join([str(number)] * (number != 1 or not factors) + factors)
        return f"wide({number.p}) / {number.q}"

    def turn_step(self) -> str:
        """2π/1024, as its first 17 bits and the rest."""
        first = sp.floor(sp.pi * 2**15) / 2**24
        return f"{float(first)!r}, {float((sp.pi / 512 - first).evalf(30))!r}"

    def harmonic_steps(self, harmonic: Harmonic) -> list[tuple[str, str]]:
        """Assignments that give every factor of the group from one sine and cosine."""
        wave = {
            (k, sine): self.name(harmonic.factors[k, sine].symbol)
            if (k, sine) in harmonic.factors
            else self.names.new(f"{'sin' if sine else 'cos'}_{k}")
            for k in range(1, harmonic.highest + 1)
            for sine in (True, False)
        }
        sin, cos = wave[1, True], wave[1, False]
        steps = [(f"{sin}, {cos}", f"_sin_cos({self.plain(harmonic.angle)})")]
        for k in range(2, harmonic.highest + 1):
            last_sin, last_cos = wave[k - 1, True], wave[k - 1, False]
            formulas = {
                True: f"{last_sin} * {cos} + {last_cos} * {sin}",
                False: f"{last_cos} * {cos} - {last_sin} * {sin}",
            }
            wanted = [sine for sine in formulas if k < harmonic.highest or (k, sine) in harmonic.factors]
            steps += [(wave[k, sine], formulas[sine]) for sine in wanted]
        return steps


def _is_sum(code: str) -> bool:
    depth = 0
    for character in code:
        depth += (character == "(") - (character == ")")
        if character == "+" and not depth:
            return True
    return False


def horner_steps(plan: Plan, printer: Printer) -> list[tuple[str, str | None, str, str]]:
    """Steps (target, addend, multiplier, factor) of Horner's rule over `multipliers`. The last gives the total."""
    value = {column: f"multipliers[{k}]" for k, column in enumerate(plan.columns[: plan.size])}
    names: dict[sp.Expr, str] = {}
    steps = []
    for step in plan.horner:
        if step.left not in names:
            names[step.left] = printer.names.new("total" if step.left == 1 else f"times_{printer.name(step.left)}")
        steps.append((names[step.left], value.get(step.left), value[step.result], printer.name(step.right)))
        value[step.left] = names[step.left]
    return steps


def sum_groups(plan: Plan, names: list[str]) -> list[tuple[list[str], int, str, int]]:
    """Products (targets, right column, four left columns or else "", left column) that give every distinct sum."""
    wanted, groups, width = set(range(len(names))), [], len(plan.columns)
    runs = [(right, first) for right in reversed(range(width)) for first in range(width - 3)]
    while runs and wanted:
        right, first = max(runs, key=lambda run: len(wanted.intersection(plan.layout[run[0]][run[1] : run[1] + 4])))
        places = plan.layout[right][first : first + 4]
        if wanted.isdisjoint(places):
            break
        targets = [names[place] if place is not None and place in wanted else "_" for place in places]
        groups.append((targets, right, f"{first}:{first + 4}", first))
        wanted.difference_update(places)
    return groups + [([names[k]], plan.sums[k].right, "", plan.sums[k].left) for k in sorted(wanted)]


def _block_rows(plan: Plan) -> int:
    """Enough to pay for each call, few enough to stay in the cache, and a whole number of tiles of 256."""
    if len(plan.columns) < 4:
        return 9984  # Past 10,000, BLAS wakes its threads for a dot product.
    return 256 * max(4, min(63, 768 // len(plan.columns)))


def context(plan: Plan, printer: PythonPrinter, options: Options) -> dict[str, Any]:
    if options.precision != "double":
        raise LsqError(f"Python code works in doubles, not {options.precision}: --precision goes with --target c.")
    model, columns = plan.model, len(plan.columns)
    sum_names = [] if plan.is_wide else [each.name for each in plan.sums]
    plain_factors = {factor.expression for factor in plan.factors}
    return {
        "plan": plan,
        "model": model,
        "code": printer,
        "name": printer.name,
        "title": printable(options.name or "one model")[:60],
        "fit_name": "fit",
        "one": sp.S.One,
        "framed": not model.is_restricted,
        "size": plan.size,
        "description": description(plan.derivation),
        "variables": [printer.name(name) for name in model.variables],
        "inputs": [printer.name(name) for name in model.inputs],
        "constants": [printer.name(name) for name in model.constants],
        "columns": [printer.name(column) for column in plan.columns],
        "terms": [literal(f"({to_text(term)})" if term.is_Add else to_text(term)) for term in model.terms],
        "factor_labels": [literal(to_text(factor.expression)) for factor in plan.factors],
        "degrees": [sum(monomial) for monomial in plan.monomials],
        "sum_names": sum_names,
        "groups": sum_groups(plan, sum_names),
        "waves": [factor for harmonic in plan.harmonics for factor in harmonic.factors.values()],
        "unshifted": [k for k, factor in enumerate(plan.factors) if not factor.shifted],
        "rounded": [k for k, errors in enumerate(zip(*plan.row_rounding, strict=True)) if errors != (0, 0)],
        "has_scalar_factor": any(factor.expression.is_number for factor in plan.factors),
        # Many responses can share one pass over the terms only if the response is a variable of its own.
        "many": model.response.is_Symbol and model.response.name not in model.inputs and not model.is_restricted,
        "restricted": model.is_restricted,
        "compiled": False,
        "lowered": False,
        "horner": horner_steps(plan, printer),
        # A NaN in these would not always reach the sums: where(x > 0, 1, 0) hides it.
        "guarded": [k for k, name in enumerate(model.variables) if sp.Symbol(name) not in plain_factors],
        "block": _block_rows(plan),
        "exact_block": max(512, min(4096, 2 ** (16 - (columns - 1).bit_length()))),
    }
