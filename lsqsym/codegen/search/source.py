"""Writes, imports and runs the searching module."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import sympy as sp

from lsqsym.algebra.names import label
from lsqsym.codegen import python
from lsqsym.codegen.generate import Generated
from lsqsym.codegen.layout import paragraph, render
from lsqsym.codegen.loading import imported
from lsqsym.codegen.plan import Plan, plan_of
from lsqsym.codegen.search.request import Search
from lsqsym.codegen.search.slopes import corners_of, slope
from lsqsym.codegen.targets import Array, Options
from lsqsym.model import Model, quoted

if TYPE_CHECKING:
    from lsqsym.codegen.samples import Rows


def generate_search(
    model: Model, search: Search, options: Options, data: "Rows | None" = None, checked: bool = True
) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with an independent solve."""
    from lsqsym.codegen.search.check import check_search

    model = search.model(model)
    source = _source(model, search, options)
    return Generated(model, source, [check_search(model, search, imported(source), data)] if checked else [])


@lru_cache(maxsize=64)
def load_search(model: Model, search: Search) -> ModuleType:
    """The source that `generate_search` gives, imported."""
    return imported(_source(search.model(model), search, Options()))


def run_search(model: Model, search: Search, variables: Sequence[Array], weights: Array | None) -> Any:
    """Ranges and starts are only defaults in the source, so one module serves every search for these names."""
    module = load_search(model, Search(search.names, (1.0,) * len(search.names)))
    keywords = map(python.PythonPrinter(plan_of(model).arguments).name, search.names)
    return module.fit(*variables, **dict(zip(keywords, search.wanted, strict=True)), weights=weights)


@dataclass(frozen=True)
class _Listing:
    """A function's body: assignments, and the values that it returns."""

    steps: list[tuple[str, str]]
    results: list[str]


def _source(model: Model, search: Search, options: Options) -> str:
    plan, searched = plan_of(model), [*map(sp.Symbol, search.names)]
    printer = python.PythonPrinter(plan.arguments)
    context = python.context(plan, printer, options)
    corners, first = corners_of(model, search.names), len(model.constants) - len(searched)
    centred = [factor.shifted and not factor.expression.has(*searched) for factor in plan.factors]
    columns, slopes = _columns(plan, searched)
    context["description"] += ["", *paragraph(_METHOD.format(", ".join(map(quoted, search.names))))]
    context |= (
        vars(corners)
        | {
            "fit_name": "fit_at",  # The linear fit makes way for the one that searches.
            "many": False,
            "search": search,
            "fixed": context["constants"][:first],
            "searched": context["constants"][first:],
            "count": plan.size + len(searched),
            "smooth": [k for k in range(len(searched)) if k not in corners.jumps],
            "centred": centred,
            "moving_terms": [j for j, column in enumerate(columns[:-1]) if column.has(*searched)],
            "moving_offset": model.offset.has(*searched),
            "slope_of": [column for column, _ in slopes],
            "slope_along": [along for _, along in slopes],
            "design": _listing(plan, columns),
            "design_and_slopes": _listing(plan, [*columns, *slopes.values()]),
        }
    )
    return render("search/module.py.jinja", **context)


_METHOD = (
    "fit() also searches for {}, and gives a SearchResult. It scans each range in steps that suit the data, with the "
    "coefficients solved for at every point, and refines the lowest minima with the exact derivatives and SciPy's "
    "least_squares. fit_at() and Accumulator take the searched values as known."
)


def _columns(plan: Plan, searched: list[sp.Symbol]) -> tuple[list[sp.Expr], dict[tuple[int, int], sp.Expr]]:
    """The terms and the response, and their derivatives that are not zero, by column and parameter.

    The factors' origins stay symbols here, so that SymPy never multiplies them out.
    """
    about = {
        factor.symbol: sp.Add(factor.expression, -plan.origin[k]) if factor.shifted else factor.expression
        for k, factor in enumerate(plan.factors)
    }
    columns, slopes = plan.columns[: plan.size + 1], {}
    for k, symbol in enumerate(searched):
        moving = {factor.symbol: slope(factor.expression, symbol) for factor in plan.factors}
        for j, column in enumerate(columns):
            parts = (column.diff(factor).xreplace(about) * moving[factor] for factor in column.free_symbols)
            slopes[j, k] = sp.Add(*parts)
    return [column.xreplace(about) for column in columns], {at: value for at, value in slopes.items() if value != 0}


def _listing(plan: Plan, values: list[sp.Expr]) -> _Listing:
    """Code for some expressions, with each shared part computed once."""
    printer = python.PythonPrinter(plan.arguments)
    steps = [step for harmonic in plan.harmonics for step in printer.harmonic_steps(harmonic)]
    waves = {factor.expression: factor.symbol for harmonic in plan.harmonics for factor in harmonic.factors.values()}
    known = {**waves}

    def shared(node: sp.Basic) -> str:
        return printer.plain(node.xreplace(known))

    uses = Counter[sp.Expr]()
    order = [node for value in values for node in _parts(value, uses, waves)]
    for node in order:
        if uses[node] > 1 and isinstance(node, sp.Expr) and not isinstance(node, sp.Indexed):
            code, known[node] = shared(node), sp.Dummy(_recall(node))
            steps.append((printer.name(known[node]), code))
    return _Listing(steps, [*map(shared, values)])


def _parts(node: sp.Basic, uses: Counter[sp.Expr], known: Container[sp.Expr]) -> Iterator[sp.Basic]:
    """Each compound part once, after its own parts. Counts how often each is used."""
    if node.is_Atom or node.is_number or isinstance(node, sp.Indexed) or node in known:
        return
    uses[node] += 1
    if uses[node] == 1:
        for part in node.args:
            yield from _parts(part, uses, known)
        yield node


def _recall(node: sp.Expr) -> str:
    """A name that recalls a shared part."""
    if node.is_Add and (centred := [part for part in node.args if not part.has(sp.Indexed)]) != list(node.args):
        return f"centred_{label(sp.Add(*centred))}"
    return "product" if node.has(sp.Indexed) else label(node)
