"""The generated code for the page's model, and how to give it the table's weights."""

from functools import lru_cache
from typing import Any

from fit_job import SCRIPT_EXTRAS
from page_models import posed, read_without_rows, weight_of
from page_table import PageTable

import lsqsym
from lsqsym import LsqError, Model
from lsqsym.api.code import generated
from lsqsym.codegen.targets import target_named
from lsqsym.fitting.weighting import Weighting
from lsqsym.naming import Names

_CHECKED_IN_PYTHON = ("numpy", "sql")  # The others need Node, Numba or a C compiler.
_TAKES_WEIGHTS = {
    "numpy": "call fit(…, weights=w)",
    "numba": "call fit(…, weights=w)",
    "js": "call fit(…, { weights: w })",
    "c": "add each row by fit_add_weighted(…, w)",
}
_SCALED_ERRORS = (
    " Its standard errors come from the residuals. For those of the error bars, divide them by √(S_r ÷ degrees of "
    "freedom)."
)


def code_for(model: str, table: PageTable, target: str) -> dict[str, Any]:
    try:
        return _code_for(model, table, target)
    except LsqError:
        if target != "numpy":  # The refusal may offer NumPy, so if that fails too, say why it does.
            _code_for(model, table, "numpy")
        raise


def _code_for(model: str, table: PageTable, target: str) -> dict[str, Any]:
    read = read_without_rows(model, table.headers)
    levels: dict[str, tuple[str, ...]] = {}
    if read.has_categories_or_splines and not table.is_empty:  # The data gives the levels and the knots.
        result = lsqsym.fit(model, table.opened(), **table.options_for(read))
        read = result.model
        levels = {name: tuple(labels) for name, labels in result.levels.items()}
    weighting = posed(model, table).weighting if table.weighting and read.variables else None
    column, usage = _weights_in_code(weighting, table, target) if weighting else (None, "")
    return _code(read, target, column, *levels.items()) | {"usage": usage}


def _weights_in_code(weighting: Weighting, table: PageTable, target: str) -> tuple[str | None, str]:
    """The column of weights, which only a query must be told, and what the user must do to fit as the page does."""
    formula = weight_of(weighting)
    caution = _SCALED_ERRORS if weighting.absolute else ""
    if target in _TAKES_WEIGHTS:
        return None, f"To weight the rows as here, {_TAKES_WEIGHTS[target]}, where w is {formula}.{caution}"
    if not weighting.absolute:
        return weighting.columns[0], f"The query weights the rows by {formula}."
    column = Names(table.headers).new("weight")
    return column, f"The query needs a column {column}, which holds {formula}.{caution}"


@lru_cache(maxsize=16)  # A changed cell seldom changes the code.
def _code(model: Model, target: str, weights: str | None, *levels: tuple[str, tuple[str, ...]]) -> dict[str, Any]:
    made = generated(
        model,
        target,
        check=target in _CHECKED_IN_PYTHON,
        table="data" if target == "sql" else None,
        weights=weights,
        levels=dict(levels),
        extras=SCRIPT_EXTRAS if target == "js" and not (model.sphere or model.equations) else None,
    )
    file = "fit" + (".mjs" if target == "js" else target_named(target).SUFFIXES[0])
    return {"source": made.source, "file": file, "checks": [*map(str, made.agreements)]}
