"""Holds a generated search to the conditions for a minimum, worked out in very high precision.

The slopes here are differences of the model's own terms, so nothing is shared with the generated derivatives.
"""

import decimal
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen.check import Agreement, Example, failed_check, refused_made_up_rows, some_of
from lsqsym.codegen.reference import Reference, precise_columns, reference_fit
from lsqsym.codegen.samples import Rows, design_of, sample_rows
from lsqsym.codegen.search.corners import corners_of
from lsqsym.codegen.search.design import unconstrained
from lsqsym.codegen.search.request import Search
from lsqsym.codegen.search.source import printer_of
from lsqsym.codegen.targets import Array
from lsqsym.model import Model
from lsqsym.model.functions import power

_MOST_ROWS = 2_000
_NOISE = 1e-5
_SHARE_OF_ERROR = 1e-3  # On another machine, a descent may stop this share of a standard error away.


def check_search(model: Model, search: Search, module: ModuleType, data: Rows | None) -> Agreement:
    """Raises CheckError unless the code finds a minimum, with honest digits and the right standard errors."""
    keyword = printer_of(model).name

    def run(rows: Rows) -> Any:
        fixed = {keyword(name): rows[name] for name in model.constants if name not in search.names}
        return module.fit(*(rows[name] for name in model.variables), **fixed)

    if data is None:
        sample, (rows, found) = "noisy sample", _first_fitted(run, _made_up(model, search))
    else:
        sample, rows, found = "your data", data, run(data)
        if found.n > _MOST_ROWS:
            sample, rows = some_of(model, data, _MOST_ROWS)
            found = run(rows)

    values = found.coefficients[len(model.terms) :]
    rows = rows | dict(zip(search.names, map(np.asarray, values), strict=True))
    truth = _solve(model, rows)
    digits, errors = _linearised(model, search, rows, found)
    miss = float(np.abs(found.predict(*(rows[name] for name in model.inputs)) - truth.fitted).max())
    faults = [*_lower_neighbours(model, search, rows, found, truth.residual)]
    if not digits >= found.digits:
        faults.append(f"{digits:.1f} digits are right, but it claims {found.digits:.1f}")
    if not abs(found.s_r**0.5 - truth.residual) <= 1e-6 * truth.residual + 1e-12 * truth.response:
        faults.append(f"S_r is {found.s_r:.9g}, not {truth.residual**2:.9g}")
    if errors is not None and not np.allclose(np.linalg.norm(found.root, axis=1), errors, 1e-4, 1e-20 * errors.max()):
        faults.append("the standard errors are wrong")
    if not miss <= max(10.0 ** (2 - found.digits), 1e-7) * np.abs(truth.fitted).max():
        faults.append(f"a prediction is off by {miss:.3g}")
    if faults:
        raise failed_check(sample, found.n, faults)
    leeway = 10.0 ** (1 - found.digits) * truth.scale
    # The solve has the coefficients at the values that were found, and those have just been shown to be a minimum.
    answers = {
        "coefficients": (
            np.append(truth.coefficients, values),
            np.append(leeway, 10.0 ** (1 - found.digits) * np.abs(values))
            + _SHARE_OF_ERROR * np.nan_to_num(found.standard_errors),
        )
    }
    return Agreement(sample, found.n, digits, None, miss, example=Example(sample, rows, None, answers))


def _solve(model: Model, rows: Rows) -> Reference:
    return reference_fit(model, precise_columns(model, rows), None, 0.0)


def _first_fitted(run: Callable[[Rows], Any], samples: Iterable[Rows]) -> tuple[Rows, Any]:
    """Made-up rows may say nothing about a parameter, and then the code is right to refuse them."""
    refusal = "No rows fall inside the model's domain."
    for rows in samples:
        try:
            return rows, run(rows)
        except ValueError as error:  # A file that stands alone has a FitError of its own.
            refusal = str(error)
    raise refused_made_up_rows(refusal)


def _made_up(model: Model, search: Search) -> Iterator[Rows]:
    """Rows near the curve that values inside the ranges, or near the starts, give. Each set has another spread."""
    random, count = np.random.default_rng(1), 8 * (len(model.terms) + len(search.names)) + 21
    shares = np.linspace(0.2, 0.8, len(search.names) + 2)[1:-1] - 0.0317
    planted = [
        wanted[0] + (wanted[1] - wanted[0]) * share if isinstance(wanted, tuple) else 1.0137 * (wanted or 3 * share)
        for wanted, share in zip(search.wanted, shares, strict=True)
    ]
    known = _with_values(unconstrained(model), dict(zip(search.names, planted, strict=True)))
    drawn = sample_rows(known, count)
    for stretch in 1, 30, 1 / 30, 1000:
        rows = drawn | {name: drawn[name] + (stretch - 1) * (drawn[name] - drawn[name].min()) for name in known.inputs}
        terms = design_of(known, rows)[:, :-1]
        if np.isfinite(terms).all():
            curve = terms @ (random.uniform(1, 2, len(known.terms)) / (np.abs(terms).max(axis=0) + 1e-300))
            yield _with_response(known, rows, curve + _NOISE * random.normal(size=count))


def _with_values(model: Model, values: dict[str, float]) -> Model:
    """The linear model that these values of the searched parameters give."""
    numbers = {sp.Symbol(name): sp.Rational(repr(float(value))) for name, value in values.items()}

    def filled(node: sp.Basic) -> sp.Basic:
        if node in numbers or node.free_symbols.isdisjoint(numbers):
            return numbers.get(node, node)
        parts = [*map(filled, node.args)]
        if isinstance(node, sp.Function | sp.Min | sp.Max) and not all(part.is_number for part in parts):
            return node.func(*parts, evaluate=False)
        return power(*parts) if node.is_Pow else node.func(*parts)

    constants = tuple(name for name in model.constants if name not in values)
    terms = tuple(map(filled, model.terms))
    return model.replace(terms=terms, offset=filled(model.offset), constants=constants, undecided=None)


def _with_response(model: Model, rows: Rows, wanted: Array) -> Rows:
    """Move a variable of the left side to where the response is as wanted, by a table and then Newton's method."""
    name = max(model.variables, key=lambda each: (each not in model.inputs, model.left.has(sp.Symbol(each))))

    def miss(values: Array) -> Array:
        return np.asarray(evaluate(model.response, rows | {name: values}) - wanted)

    table = np.outer(np.geomspace(1e-6, 1e6, 121), [1, -1]).reshape(-1, 1)
    values = table[np.nan_to_num(np.abs(miss(table)), nan=np.inf).argmin(axis=0), 0]
    with np.errstate(all="ignore"):
        for _ in range(8):
            moved = values * (1 - 1e-6 * miss(values) / (miss(values * (1 + 1e-6)) - miss(values)))
            values = np.where(np.abs(miss(moved)) < np.abs(miss(values)), moved, values)
    return rows | {name: values}


def _linearised(model: Model, search: Search, rows: Rows, found: Any) -> tuple[float, Array | None]:
    """The digits that one precise Gauss-Newton step leaves alone and, if S_r is smooth, the errors for unit noise."""
    corners, size = corners_of(model, search.names), len(model.terms)
    free = [
        k
        for k, (name, wanted) in enumerate(zip(search.names, search.wanted, strict=True))
        if not (corners.kinked or k in corners.breaks or (isinstance(wanted, tuple) and float(rows[name]) in wanted))
    ]
    columns = precise_columns(model, rows)
    with decimal.localcontext(decimal.Context(150)):
        parts = np.array([*map(decimal.Decimal, found.coefficients[:size]), -1, 0], object)

        def slope(name: str) -> NDArray[Any]:
            moved = np.asarray(rows[name] + np.maximum(np.spacing(np.abs(rows[name])), 1e-100))
            step = decimal.Decimal(float(moved - rows[name]))
            return np.asarray((precise_columns(model, rows | {name: moved}) - columns).dot(parts) / step)

        wider = np.column_stack([columns[:, :size], *(slope(search.names[k]) for k in free), columns[:, size:]])
    constraints = tuple((*row[:-1], *[sp.S.Zero] * len(free), row[-1]) for row in model.constraints)
    tangent_model = Model.from_basis(sp.symbols(f"z:{size + len(free)}")).replace(constraints=constraints)
    truth = reference_fit(tangent_model, wider, None, 0.0)
    ours = found.coefficients[[*range(size), *(size + k for k in free)]]
    misses = truth.coefficients - np.append(ours[:size], np.zeros(len(free)))
    digits = -np.log10((np.abs(misses) / np.fmax(np.abs(ours), 1e-3 * truth.response / truth.terms)).max() + 2.0**-53)
    return float(digits), truth.unit_errors if len(free) == len(search.names) else None


def _lower_neighbours(model: Model, search: Search, rows: Rows, found: Any, residual: float) -> Iterator[str]:
    """A step of Gauss-Newton is zero at a maximum too, and says nothing at a corner."""
    errors = np.nan_to_num(found.standard_errors[len(model.terms) :])
    for name, wanted, error in zip(search.names, search.wanted, errors, strict=True):
        low, high = wanted if isinstance(wanted, tuple) else (-np.inf, np.inf)
        sides = np.clip(rows[name] + error * np.array([-0.01, 0.01]), low, high)
        for side in sides[np.abs(sides - rows[name]) > 1e-13 * np.abs(sides)]:
            if _solve(model, rows | {name: np.asarray(side)}).residual < residual * (1 - 1e-9):
                yield f"S_r is lower at {name} = {side:.12g}"
