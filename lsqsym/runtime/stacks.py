"""Several equations as one: each row of the data gives a row of each, in a stack."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from lsqsym.runtime.calls import norm
from lsqsym.runtime.model import Array, Numbers
from lsqsym.runtime.rows import ONES, Rows, adjusted, refuse_bad_values
from lsqsym.runtime.solution import Solution
from lsqsym.runtime.triangles import no_digits
from lsqsym.runtime.wide import solve_by_cholesky

LARGEST_VALUE = 1e300  # The norm of any column of such values is still a double.
# A Solution for each set of equations, and the root of S_r for each of its own.
Steps = tuple[Sequence[Solution], Sequence[Numbers]]


class LinkedEquations(Protocol):
    """A set of equations that are linked by their coefficients, and have one variance.

    Each generated file has a class in its place for each such set.
    """

    coefficients: tuple[str, ...]
    terms: tuple[str, ...]
    places: tuple[int, ...]  # Of its coefficients among all of the model's.
    equations: tuple[int, ...]  # The same for its equations.
    constant: None  # Stacked rows have no column of ones.
    rounds_factors: bool  # Whether one that it reads is more than a variable.
    # For each equation, the places of the variables, factors and columns that it reads.
    variables: tuple[tuple[int, ...], ...]
    factors: tuple[tuple[int, ...], ...]
    columns: tuple[tuple[int, ...], ...]

    # From a zero and the model's columns, each equation's terms and response.
    design: Callable[..., Sequence[Sequence[Any]]]
    solve: Callable[..., Steps]  # From each equation's own sums.
    expand: Callable[..., Numbers]  # As for one equation.
    bounds: Callable[..., tuple[Numbers, Numbers]]  # With the parts of each equation.


class SystemRows(Rows):
    """Rows with a response for each equation. A trial fit is one of them all."""

    on_tables = "Fit one set of rows at a time."
    read: Sequence[int] = ()  # In one equation's own rows, the only columns to sum.

    def columns(self, block: Any, trial: Numbers = ()) -> Sequence[Array]:
        model: Any = self.model
        _, factors, weights = block
        columns = model.columns(self.origin, ONES[: len(factors[0])], *factors)
        if trial:
            columns = model.residuals(trial, *columns)
        return adjusted(columns, weights, ())

    def sums(self, trial: Numbers = ()) -> Any:
        if not self.read:
            return super().sums(trial)
        parts = []
        for variables, factors, weights in self.blocks():
            columns = self.columns((variables, factors, None), trial)
            scale = np.sqrt(weights)
            own: list[Any] = [None] * len(columns)
            for k in self.read:
                own[k] = scale * columns[k]
            parts.append(self.model.sums(dot_if_read, *own))
        return parts[0] if len(parts) == 1 else np.sum(parts, axis=0)


def dot_if_read(left: Any, right: Any) -> float:
    return 0.0 if left is None or right is None else float(left.dot(right))


class Stack:
    """The stacked rows of one set of equations, which QR takes as it does any Rows."""

    def __init__(self, equations: LinkedEquations, layers: Sequence[Rows]):
        self.model = equations
        self.layers = layers  # Each equation's rows. They have one origin.
        self.n = 0
        self.parts = []
        for rows in layers:
            self.n += rows.n
            self.parts.append(rows.parts)
        self.origin = layers[0].origin

    def blocks(self) -> Iterator[tuple[int, Any, Any]]:
        """Each has its layer in place of the variables."""
        for layer, rows in enumerate(self.layers):
            for _, factors, weights in rows.blocks():
                yield layer, factors, weights

    def columns(self, block: Any, trial: Numbers = ()) -> Array:
        layer, factors, weights = block
        rows = self.layers[layer]
        shared = rows.columns(((), factors, None))
        own = self.model.design(np.zeros(len(factors[0])), *shared)[layer]
        table = np.array(adjusted(own, weights, trial))
        if not (np.abs(table) < LARGEST_VALUE).all():
            for each in self.layers:  # Any of them may have spoilt the origin.
                refuse_bad_values(each)
            raise no_digits()
        return table

    def residuals(self, solution: Solution) -> Numbers:
        """The root of each equation's S_r, by a pass over the rows."""
        roots = np.zeros(len(self.layers))
        for block in self.blocks():
            layer = block[0]
            residuals = self.columns(block, solution.multipliers)[-1]
            roots[layer] = np.hypot(roots[layer], norm(residuals))
        # Rounding the multipliers adds to these, so they only share out the true total.
        total = np.hypot.reduce(roots)
        return list((roots / (total or 1) * solution.residual).tolist())


def for_another_response(solved: Solution, sums: Array) -> Solution:
    """The terms are the same, so V Vᵀ inverts their matrix already."""
    root = np.transpose(solved.root)
    multipliers = root @ (sums[-1, :-1] @ root)
    misfit = np.append(multipliers, -1)
    residual = abs(float(misfit @ sums @ misfit)) ** 0.5
    norms = np.sqrt(sums.diagonal()).tolist()
    return Solution(multipliers.tolist(), solved.root, norms, residual, 0.0)


def solve_stacked(sets: Sequence[LinkedEquations], grams: Any) -> Steps:
    """By LAPACK, from each equation's matrix of sums G, which is `grams[equation]`.

    If M picks an equation's terms and response out of the columns, it adds M G Mᵀ to
    the normal equations.
    """
    factored: dict[bytes, Solution] = {}
    solutions = []
    residuals = []
    for each in sets:
        matrices = []
        for layer, equation in enumerate(each.equations):
            gram = grams[equation]
            half = np.array(each.design(np.zeros(len(gram)), *gram)[layer])
            matrices.append(each.design(np.zeros(len(half)), *half.T)[layer])
        sums = np.sum(matrices, axis=0)
        terms = sums[:-1, :-1].tobytes()
        if terms in factored:
            solution = for_another_response(factored[terms], sums)
        else:
            solution = factored[terms] = solve_by_cholesky(sums, None)
        misfit = np.array([*solution.multipliers, -1.0])
        solutions.append(solution)
        residuals.append(np.sqrt(np.abs(np.dot(matrices, misfit) @ misfit)).tolist())
    return solutions, residuals
