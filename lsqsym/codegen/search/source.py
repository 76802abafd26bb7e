"""Writes, imports and runs the searching module."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from lsqsym.algebra.linearise import linearised
from lsqsym.algebra.names import label
from lsqsym.codegen.generate import Generated
from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.python.module import context, plan_for, python_source
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.search.corners import corners_of
from lsqsym.codegen.search.design import Design, unconstrained
from lsqsym.codegen.search.kinds import DRAWN, groups_of, guesses_of
from lsqsym.codegen.search.request import Search, Wanted
from lsqsym.codegen.search.symmetries import Symmetries
from lsqsym.codegen.search.widths import widths_of
from lsqsym.codegen.special import most_roundings
from lsqsym.codegen.statements import Statement
from lsqsym.codegen.targets import Array, Options
from lsqsym.model import Model
from lsqsym.model.columns import listed
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.problem import SearchProblem

if TYPE_CHECKING:
    from lsqsym.codegen.checking.samples import Rows

# The names that the search adds to the template's own.
_OWN = """problem pose partial pose_search fit_search with_jumps descend_across_gaps descend_to_corner draws Draws
    sine_and_cosine searched n_free slope_of slope_along breaks jumps design to_coefficients crossings groups guesses
    draw_frequencies draw_rates draw_places draw_numbers linearised with_linearised_start with_total
    fit_without_terms draw_wavenumbers RoughProblem with_widths with_zero_widths ranked_within
    preferred_bounds sign_changes phases like_terms"""
_FOR_LIBRARY = Options(extras=("exact",), for_library=True)


class _Printer(PythonPrinter):
    sin_cos = "sine_and_cosine"


def generate_search(
    model: Model, search: Search, options: Options, data: "Rows | None" = None, checked: bool = True
) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with an independent solve."""
    from lsqsym.codegen.checking.search import check_search

    search.require_ranges(model)
    source = _source(model, search, options)
    return Generated(model, source, check_search(model, search, imported(source), data) if checked else [])


@lru_cache(maxsize=64)
def load_search(model: Model, search: Search, options: Options = _FOR_LIBRARY) -> ModuleType:
    """The model's part of what `generate_search` gives, linked to the library's runtime."""
    return imported(_source(model, search, replace(options, linked=True)))


def run_search(model: Model, search: Search, variables: Sequence[Array], weights: Array | None) -> Any:
    module, keywords = _module_and_keywords(model, search)
    return module.fit(*variables, **keywords, weights=weights)


@np.errstate(all="ignore")
def posed_search(model: Model, search: Search, variables: Sequence[Array], weights: Array | None) -> SearchProblem:
    """What `run_search` starts from, for those who use only some of its steps."""
    module, keywords = _module_and_keywords(model, search)
    problem: SearchProblem = module.pose(*variables, **keywords, weights=weights)
    return problem


def _module_and_keywords(model: Model, search: Search) -> tuple[ModuleType, dict[str, Wanted]]:
    """Ranges and starts are only defaults in the source, so one module serves every search for these names."""
    search.require_ranges(model)
    module = load_search(model, replace(search, wanted=(None,) * len(search.names)))
    return module, dict(zip(map(printer_of(model).name, search.names), search.wanted, strict=True))


def printer_of(model: Model) -> PythonPrinter:
    return _Printer([*model.variables, *model.constants], _OWN.split())


def _source(model: Model, search: Search, options: Options) -> str:
    _require_effect(model, search)
    code, design, corners = printer_of(model), Design(model, search.names), corners_of(model, search.names)
    values: dict[str, Any] = context(plan_for(plan_of(model), options), code, options)
    fixed, searched = values["constants"][: -len(search.names)], values["constants"][-len(search.names) :]
    crossings = (f"{k}: [{', '.join(map(code.plain, roots))}]" for k, roots in corners.breaks.items())
    values |= {
        "by_addition": False,
        "fit_name": "fit_at",  # The linear fit makes way for the one that searches.
        "search": search,
        "design": design,
        "corners": corners,
        "preferred": design.on_multipliers(search.bounds),
        "breaks": tuple(corners.breaks),
        "jumps": tuple(corners.jumps),
        "fixed": fixed,
        "searched": searched,
        "parameters": [
            *(f"{name}: ArrayLike" for name in map(code.name, model.variables)),
            "*",
            *(f"{name}: float" for name in fixed),
            *(f"{name}: Any = {_default(at)}" for name, at in zip(searched, search.wanted, strict=True)),
            "weights: ArrayLike | None = None",
        ],
        "columns": [*_constants(design, design.columns), *_listing(design)],
        "searched_offset": model.offset.has(*design.searched),
        "widths": widths_of(model, search.names),
        "call_roundings": most_roundings(model),
        "has_bessel": model.right.has(sp.besselj),
        "groups": groups_of(model),
        "symmetries": Symmetries(model, search.names, search.bounds),
        "guesses": _guesses(design),
        "linearised": _linearised(design),
        "crossings": [
            *_constants(design, (root for roots in corners.breaks.values() for root in roots)),
            f"return {{{', '.join(crossings)}}}",
        ],
    }
    return python_source("search/module.py.jinja", options, values)


def _default(wanted: Wanted) -> str:
    """A range may be open at one end."""
    return str(wanted).replace("inf", "np.inf")


def _require_effect(model: Model, search: Search) -> None:
    """An equality, or a bound that binds, can hold at zero all the coefficients whose terms have some parameter."""
    remaining = unconstrained(model).right.free_symbols
    if lost := [name for name in search.names if sp.Symbol(name) not in remaining]:
        raise FitError(
            f"Under --subject-to, the best fit has no term with {listed(lost)}, which is then undetermined. "
            "Leave such terms out of the model, or change the constraint.",
            status="dependent terms",
        )


def _constants(design: Design, values: Iterable[sp.Expr]) -> list[str]:
    """Assignments of the constants that these values hold. The searched ones are arguments."""
    held = {symbol.name for value in values for symbol in value.free_symbols - {*design.searched} if symbol.is_Symbol}
    names = map(printer_of(design.model).name, (name for name in design.model.constants if name in held))
    return [f"{name} = self.{name}" for name in names]


def _guesses(design: Design) -> list[str]:
    model, code = design.model, printer_of(design.model)
    guesses = guesses_of(model)
    lines = _constants(design, (part for guess in guesses for part in (guess.along, guess.value)))
    for guess in guesses:
        k, along = design.searched.index(guess.parameter), code.plain(guess.along)
        if guess.is_from_spectrum:
            axis = f"lambda {', '.join(map(code.name, model.variables))}: {along}"
            value = f"draw_{guess.function}(draws, {k}, {axis}, {guess.value.as_base_exp()[1]})"
        else:
            arguments = "draws" if guess.along == 0 else f"draws, {along}"
            code.alias(DRAWN, f"draw_{guess.function}({arguments})")
            value = code.plain(guess.value)
        drawn, name, kind = f"draws.choose({k}, {value})", code.name(guess.parameter), guess.kind.capitalize()
        if guess is guesses[-1]:
            values = (drawn if each == guess.parameter else code.name(each) for each in design.searched)
            lines.append(f"return [{', '.join(values)}]  # {kind}.")
        else:
            lines.append(f"{name} = {drawn}  # {kind}.")
    return lines


def _linearised(design: Design) -> list[str]:
    if (form := linearised(design.model)) is None:
        return []
    columns = [*form.terms.values(), form.left]
    return [*_constants(design, columns), f"return [{', '.join(map(printer_of(design.model).plain, columns))}]"]


def _listing(design: Design) -> list[str]:
    """Code for the columns, with each shared part computed once."""
    code, harmonics = printer_of(design.model), design.plan.harmonics
    program = RowProgram(design.plan)
    lines = [code.statement(statement) for harmonic in harmonics for statement in program.waves(harmonic)]
    waves = {factor.expression: factor.symbol for harmonic in harmonics for factor in harmonic.factors.values()}
    shared, columns = sp.cse([column.xreplace(waves) for column in design.columns], iter(sp.Dummy, None))
    names: dict[sp.Symbol, sp.Symbol] = {}
    for symbol, part in shared:
        value = part.xreplace(names)
        names[symbol] = sp.Dummy(_recall(value))
        lines.append(code.statement(Statement(names[symbol], value)))
    results = ", ".join(code.plain(column.xreplace(names)) for column in columns)
    return [*lines, f"return [{results}]"]


def _recall(node: sp.Basic) -> str:
    """A name that recalls a shared part."""
    if not isinstance(node, sp.Expr):
        return "side"
    if node.is_Add and (centred := [part for part in node.args if not part.has(sp.Indexed)]) != list(node.args):
        return f"centred_{label(sp.Add(*centred))}"
    return "product" if node.has(sp.Indexed) else label(node)
