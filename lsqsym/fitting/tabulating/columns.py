"""Which columns a table of fits has."""

from collections.abc import Iterable

import polars as pl

from lsqsym.fitting.problem import Problem
from lsqsym.naming import Names

# A column: the name of a quantity and an ending, or no name and a word for the whole fit.
Key = tuple[str, str]
Fits = dict[Key, pl.Series]

DIGITS = "", "digits"
STATISTICS = ("", "s_r"), ("", "r2"), DIGITS
STATUS = "", "status"
NOTES = "", "notes"


def keys_of(problem: Problem) -> list[Key]:
    spec = problem.spec
    quantities = [*problem.parameters, *problem.formulas]
    keys = [(name, ending) for ending in ("", "_se") for name in quantities]
    if spec.level:
        keys += [(name, ending) for name in quantities for ending in ("_lower", "_upper")]
    if spec.exact:
        keys += [(name, "_exact") for name in problem.model.coefficients]
    keys += [(mean.name, "") for mean in problem.model.open_means]
    return [*keys, *STATISTICS, STATUS, NOTES]


def table_of(problem: Problem, leading: Iterable[pl.Series], fits: Fits, counts: Iterable[pl.Series]) -> pl.DataFrame:
    """The counts of rows stand between the numbers and the verdicts."""
    named = {key: fits[key].alias("".join(key)) for key in keys_of(problem) if key in fits}
    verdicts = [named.pop(key) for key in (STATUS, NOTES) if key in named]
    names = Names()
    return pl.DataFrame([each.alias(names.new(each.name)) for each in (*leading, *named.values(), *counts, *verdicts)])
