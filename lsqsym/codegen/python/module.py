"""What the templates of the Python targets are given."""

from typing import Any

import sympy as sp

from lsqsym.codegen.basis import Entries
from lsqsym.codegen.comments import heading, normal_equations, provenance
from lsqsym.codegen.plan import Plan, as_written
from lsqsym.codegen.python.bundle import bundled
from lsqsym.codegen.python.formatting import PYTHON_WIDTH, formatted
from lsqsym.codegen.python.means import default_means
from lsqsym.codegen.python.methods import RowMethods, SolveMethods, listed
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.rendering import literal, render, whole_literal
from lsqsym.codegen.special import NEEDS_SCIPY, special_in
from lsqsym.codegen.targets import Options
from lsqsym.model import to_text
from lsqsym.model.markers import Level


def python_source(template: str, options: Options, values: dict[str, Any]) -> str:
    source = bundled(render(template, **values), linked=options.linked)
    return source if options.linked else formatted(source)


def plan_for(plan: Plan, options: Options) -> Plan:
    """Only Decimals can undo a multiplying out, and only the library's own modules always end in them."""
    return plan if options.for_library else as_written(plan)


def context(plan: Plan, code: PythonPrinter, options: Options) -> dict[str, Any]:
    model, rows = plan.model, RowMethods(plan, code)
    levels = dict(options.levels)
    special_imports = code.special_imports(special_in(model))
    needs = ["", NEEDS_SCIPY] if "import scipy" in special_imports else []

    def text(value: sp.Expr) -> str:
        """With each level as a comparison."""
        marks = {
            each: sp.Symbol(f"({each.args[0]} == {levels[each.args[0].name][each.args[1]]})")
            for each in value.atoms(Level)
        }
        if not marks:
            return to_text(value, model.divisors)
        return to_text(value.xreplace(marks)).replace("`(", "(").replace(")`", ")")

    return {
        "plan": plan,
        "model": model,
        "code": code,
        "rows": rows,
        "solving": SolveMethods(plan),
        "listed": listed,
        "heading": [
            *(options.sphere.comment(PYTHON_WIDTH) if options.sphere else ()),
            *heading(model, "Python", width=PYTHON_WIDTH),
            *needs,
        ],
        "sphere": options.sphere,
        "special_imports": special_imports,
        "equations": normal_equations(plan.derivation, text, PYTHON_WIDTH) if plan.size else [],
        "provenance": provenance(options.command, width=PYTHON_WIDTH),
        "extras": options.extras,
        "fit_name": "fit_linear_form" if options.sphere else "fit",
        "rows_class": "Rows",
        "by_addition": True,
        "inputs": [*map(code.name, model.inputs)],
        "constants": [*map(code.name, model.constants)],
        "means": default_means(model, code),
        "given": [rows.numbered(name) or code.name(name) for name in model.variables],
        "given_with_gaps": [rows.numbered(name, gaps=True) or code.name(name) for name in model.variables],
        "terms": [literal(f"({text(term)})" if term.is_Add else text(term)) for term in model.terms],
        "factor_names": [literal(text(factor.expression)) for factor in plan.factors],
        "levels": {code.name(name): [*map(whole_literal, labels)] for name, labels in levels.items()},
        "to_terms": _combinations(plan.to_terms),
        "free": _combinations(plan.free_terms.todok()) if model.constraints else None,
        "bounds": [*map(_row, model.bounds)],
        "equalities": [*map(_row, model.constraints)],
        "unpenalised": next((k for k, term in enumerate(model.terms) if term.is_number), None),
    }


def _fraction(number: sp.Rational) -> str:
    return str(number) if number.is_Integer else f"Fraction({number.p}, {number.q})"


def _row(numbers: tuple[sp.Rational, ...]) -> str:
    return f"[{', '.join(map(_fraction, numbers))}]"


def _combinations(entries: Entries) -> list[str] | None:
    rows: dict[int, list[str]] = {}
    for (row, column), number in sorted(entries.items()):
        rows.setdefault(row, []).append(f"{column}: {_fraction(number)}")
    return ["{" + ", ".join(row) + "}" for row in rows.values()] or None
