"""What the templates of the Python targets are given."""

from typing import Any

import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.basis import Entries
from lsqsym.codegen.comments import heading, provenance
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.python.bundle import bundled
from lsqsym.codegen.python.methods import Methods
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.rendering import literal, render, whole_literal
from lsqsym.codegen.targets import Options
from lsqsym.model import Model, to_text
from lsqsym.model.markers import Level

EXTRAS = ("accumulator", "series")


def has_series(model: Model) -> bool:
    """Many responses can share the terms' sums only if the response is a variable of its own."""
    alone = bool(model.response.is_Symbol) and model.response.name not in model.inputs
    return alone and not (model.is_restricted or model.searched)


def python_source(template: str, options: Options, values: dict[str, Any]) -> str:
    source = render(template, **values)
    return source if options.linked else bundled(source)


def context(plan: Plan, code: PythonPrinter, options: Options) -> dict[str, Any]:
    model, methods = plan.model, Methods(plan, code)
    levels = dict(options.levels)

    def text(value: sp.Expr) -> str:
        """With each level as a comparison."""
        marks = {
            each: sp.Symbol(f"({each.args[0]} == {levels[each.args[0].name][each.args[1]]})")
            for each in value.atoms(Level)
        }
        return to_text(value.xreplace(marks)).replace("`(", "(").replace(")`", ")") if marks else to_text(value)

    return {
        "plan": plan,
        "model": model,
        "code": code,
        "methods": methods,
        "heading": heading(model),
        "provenance": provenance(options.command),
        "extras": options.extras,
        "fit_name": "fit",
        "rows": "Rows",
        "quick_waves": True,
        "variables": [*map(code.name, model.variables)],
        "inputs": [*map(code.name, model.inputs)],
        "constants": [*map(code.name, model.constants)],
        "terms": [literal(f"({text(term)})" if term.is_Add else text(term)) for term in model.terms],
        "factor_names": [literal(text(factor.expression)) for factor in plan.factors],
        "given": [methods.numbered(name) or code.name(name) for name in methods.order],
        "levels": {code.name(name): [*map(whole_literal, labels)] for name, labels in levels.items()},
        "rounding": methods.rounding(lambda factor: _rounding_of(factor, plan), "rounded_parts"),
        "factor_rounding": methods.rounding(rounding.from_arithmetic, "factor_parts") if plan.has_polynomials else None,
        "to_terms": _combinations(plan.to_terms),
        "free": _combinations(plan.free_terms.todok()) if model.constraints else None,
        "bounds": [*map(_row, model.bounds)],
        "equalities": [*map(_row, model.constraints)],
        "recombined": model.is_restricted or any(j != k for j, k in plan.to_terms),
        "unpenalised": next((k for k, term in enumerate(model.terms) if term.is_number), None),
    }


def _rounding_of(factor: sp.Expr, plan: Plan) -> sp.Expr:
    """Each step of the addition formulas rounds a wave a little more."""
    steps = (k for each in plan.harmonics for (k, _), wave in each.factors.items() if wave.expression == factor)
    return rounding.from_inputs(factor) + rounding.from_evaluation(factor) + 2 * next(steps, 0)


def _fraction(number: sp.Rational) -> str:
    return str(number) if number.is_Integer else f"Fraction({number.p}, {number.q})"


def _row(numbers: tuple[sp.Rational, ...]) -> str:
    return f"[{', '.join(map(_fraction, numbers))}]"


def _combinations(entries: Entries) -> list[str] | None:
    rows: dict[int, list[str]] = {}
    for (row, column), number in sorted(entries.items()):
        rows.setdefault(row, []).append(f"{column}: {_fraction(number)}")
    return ["{" + ", ".join(row) + "}" for row in rows.values()] or None
