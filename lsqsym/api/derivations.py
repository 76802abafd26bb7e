"""The derivation as SymPy objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from lsqsym.algebra import refuse_identities
from lsqsym.algebra.in_sums import DerivationInSums
from lsqsym.api.lesson_spec import refuse_unknowns_in
from lsqsym.api.readings import tell_readings
from lsqsym.errors import LsqError
from lsqsym.fitting.spec import read_levels
from lsqsym.fitting.systems.weights import SystemWeighting, read_any_weighting, weights_of_observations
from lsqsym.model import Model, as_model, to_text
from lsqsym.model.declarations import own_symbols, plain_expression
from lsqsym.model.expansion import expanded, ordinary, require_categories
from lsqsym.model.from_sympy import model_of_equations
from lsqsym.model.sphere_models import linear_form_of


def derive(
    model: Model | str | sp.Eq | Sequence[sp.Eq],
    *,
    weighted: bool = False,
    weights: Any = None,
    coefficients: Sequence[Any] | None = None,
    constants: Mapping[Any, Any] | None = None,
    variables: Sequence[Any] | None = None,
    levels: Mapping[Any, Sequence[Any]] | None = None,
    first_row: int = 1,
) -> DerivationInSums:
    """S_r, its derivatives, the normal equations, their solution and its covariance, in SymPy's Sums.

    weighted, weights        Whether each row has a weight w, or the weight's formula, such as "1/x".
    first_row                The number of the first row. With 0, the Sums take Arrays and suit `sympy.lambdify`.

    `coefficients`, `constants`, `variables` and `levels` are those of `fit`. A symbol may stand for its name.
    """
    if isinstance(model, Model) and model.bounds:
        raise LsqError("Under bounds, the normal equations depend on which ones bind. Use explain, with subject_to=.")
    if first_row not in (0, 1):
        raise LsqError(f"first_row is 1, as in a book, or 0, as in an array, and not {first_row!r}.")
    declared = {"coefficients": _named(coefficients), "constants": _named(constants), "variables": _named(variables)}
    read = as_model(model, **declared) if isinstance(model, Model | str) else model_of_equations(model, **declared)
    if read.equations:
        from lsqsym.api.lesson_systems import require_derivable

        require_derivable(read)
    labels = {} if levels is None else read_levels(_named(levels))
    require_categories(read, labels)

    linear = linear_form_of(read, "A derivation")
    if linear.has_categories_or_splines:
        linear = expanded(linear, labels, "A derivation")
    refuse_identities(ordinary(linear))
    formulas = _weight_formulas(linear, weights)
    linear = linear.replace(symbols=_own_symbols(read, weights))
    tell_readings(read)
    return DerivationInSums(linear, weighted=weighted, weights=formulas, levels=labels, first_row=int(first_row))


def _named(given: Any) -> Any:
    """With its name for each symbol, in a list or among a mapping's keys."""
    if isinstance(given, Mapping):
        return {_named(key): value for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [*map(_named, given)]
    return given.name if isinstance(given, sp.Symbol | sp.IndexedBase) else given


def _own_symbols(model: Model, weights: Any) -> tuple[sp.Symbol, ...]:
    """A weight's formula may bring more of them."""
    return tuple(dict.fromkeys([*own_symbols([weights]), *model.symbols]))


def _weight_formulas(model: Model, weights: Any) -> list[sp.Expr]:
    """One for each equation, or none."""
    if weights is None:
        return []
    if model.is_observations:
        return weights_of_observations(model, weights, None)
    given = to_text(plain_expression(weights)) if isinstance(weights, sp.Expr) else _named(weights)
    weighting, arrays = read_any_weighting(model, given, None, ())
    assert weighting is not None
    refuse_unknowns_in(weighting, model)
    if arrays or weighting.follows_fit:
        raise LsqError('In a derivation, weights is a formula of the data, such as "1/x". Or give weighted=True.')
    return [each.weight for each in (weighting.each if isinstance(weighting, SystemWeighting) else [weighting])]
