"""Shares one spec out among the models of a comparison. Each takes what concerns the names that it has."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.fitting.posing import pose, read_model, table_for
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.spec import FitSpec
from lsqsym.fitting.weighting import is_bare, sigma_entries
from lsqsym.model import Model, syntax
from lsqsym.model.declarations import all_spellings, name_meant
from lsqsym.model.shorthand import names_in
from lsqsym.naming import find_name


def pose_each(spec: FitSpec, models: Sequence[Model | str], data: Any) -> list[Problem]:
    """The problems share one table. What no model takes is refused."""
    table = table_for(_with_own_names(spec, models[0], ()), data)
    specs = [_with_own_names(spec, model, table.names) for model in models]
    taken = {name for own in specs for name in _declared(own)}
    for name in _declared(spec):
        if name in spec.searched and name not in taken:
            raise LsqError(f"None of the models has {name} inside its terms, so there is nothing to search for.")
        if name not in taken:
            raise LsqError(f"{name} is not a name in the text of any of the models.")
    specs = _with_own_error_bars(specs, table.names)
    specs = [_with_own_equations(spec, pose(own, table)) for own in specs]
    for text in (*spec.subject_to, *spec.report):
        if not any(text in (*own.subject_to, *own.report) for own in specs):
            raise LsqError(f'None of the models has all the coefficients that "{text}" names.')
    problems = [pose(own, table) for own in specs]
    categories = {name for problem in problems for name in problem.model.categories}
    if unused := sorted(spec.levels.keys() - categories):
        raise LsqError(f"--levels names {unused[0]}, but none of the models has a coefficient such as c[{unused[0]}].")
    lagged = with_lags(table, [problem.model for problem in problems], spec.where)
    return [replace(problem, table=lagged) for problem in problems]


def _declared(spec: FitSpec) -> list[str]:
    return [*(spec.coefficients or ()), *(spec.constants or ()), *(spec.variables or ()), *spec.searched]


def _with_own_names(spec: FitSpec, model: Model | str, headers: Sequence[str]) -> FitSpec:
    written = [] if isinstance(model, Model) else names_in(model, headers, all_spellings(_declared(spec)))
    beside = [] if isinstance(model, Model) else [*spec.names_in_formulas]
    own = replace(
        spec,
        model=model,
        coefficients=tuple(name for name in spec.coefficients or () if name_meant(name, written)) or None,
        constants={name: value for name, value in (spec.constants or {}).items() if name_meant(name, written + beside)},
        variables=tuple(name for name in spec.variables or () if name_meant(name, written)) or None,
        search=None,
        levels={},
        subject_to=(),
        report=(),
    )
    if not spec.search:
        return own
    # b may be searched in a*exp(b*x), and still be a coefficient of a + b*x.
    inside = read_model(own, headers or None)[0].searched
    wanted = {name: each for name, each in zip(spec.searched, spec.search.wanted, strict=True) if name in inside}
    return replace(own, search=Search.of(wanted) if wanted else None)


def _with_own_error_bars(specs: list[FitSpec], headers: Sequence[str]) -> list[FitSpec]:
    """Those of an input do not concern a model that lacks it."""
    sigma = specs[0].sigma
    if sigma is None or is_bare(sigma):
        return specs
    inputs = [set(read_model(spec, headers)[0].inputs) for spec in specs]
    every_input = set[str]().union(*inputs)

    def without(foreign: list[str], spec: FitSpec) -> FitSpec:
        kept = {str(key): given for key, given in sigma_entries(sigma, headers) if not find_name(str(key), foreign)}
        return replace(spec, sigma=kept) if foreign and kept else spec

    return [without([*every_input - own], spec) for own, spec in zip(inputs, specs, strict=True)]


def _with_own_equations(spec: FitSpec, problem: Problem) -> FitSpec:
    model = problem.model
    known = {*model.coefficients, *model.searched, *dict(model.values), *(mean.name for mean in model.means)}
    subject_to = tuple(text for text in spec.subject_to if _names_in(text) <= known)
    report = []
    for text in spec.report:
        name, _, formula = text.partition("=")
        if _names_in(formula) <= known:
            known.add(name.strip(" `"))  # A later quantity may use it.
            report.append(text)
    levels = {name: each for name, each in spec.levels.items() if name in model.categories}
    return replace(problem.spec, levels=levels, subject_to=subject_to, report=tuple(report))


def _names_in(text: str) -> set[str | None]:
    """Text that cannot be read names nothing, so that a model takes it and says what is wrong."""
    one_sum = re.sub(r"[<>≤≥≠!=&;]+|\band\b|,(?![^(]*\))", "+", text)
    formula = re.sub(r"\[[^]]*\]", "", one_sum)  # A level goes by its coefficient.
    try:
        return set(map(syntax.name_of, syntax.name_tokens(syntax.parse(formula, "formula"))))
    except LsqError:
        return set()
