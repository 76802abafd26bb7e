"""The solve of several equations' normal equations, and its error bound, as straight-line statements."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import sympy as sp

from lsqsym.algebra.names import ascii_name, label
from lsqsym.codegen.column_errors import ColumnErrors
from lsqsym.codegen.recording import Recorded, Recorder
from lsqsym.codegen.shifting import Shift, shift_of
from lsqsym.codegen.solve_program import PivotRoot
from lsqsym.codegen.statements import Paragraph
from lsqsym.codegen.systems.plan import EquationSet, SystemPlan
from lsqsym.naming import Names
from lsqsym.runtime import core

# Coefficients in one set. Most entries of a set's matrix are zero, so it stays readable for longer than one equation's.
MOST_UNROLLED_IN_SET = 8


class Hypot(sp.Function):  # type: ignore[misc]
    """The root of the sum of two squares, without their overflow."""


class SolvedSet(NamedTuple):
    """The fields of the runtime's Solution, in the variables of some statements."""

    multipliers: list[sp.Symbol]
    root: list[list[sp.Expr]]  # Its columns.
    norms: list[sp.Expr]
    s_r: sp.Expr
    s_r_each: list[sp.Expr]


class _Once(Recorded):
    """An entry that is zero, or was worked out before, gets no statement. So equal matrices are factored once."""

    def __init__(self, recorder: Recorder, name: Callable[[Any], sp.Symbol], known: dict[sp.Expr, sp.Expr]) -> None:
        super().__init__(recorder, name)
        self._known = known

    def __setitem__(self, index: Any, value: sp.Expr) -> None:
        if value in self._known:
            self.update({index: self._known[value]})
        else:
            super().__setitem__(index, value)
            self._known[value] = self[index]


class SystemSolveProgram:
    """It never sees the model's variables, so its names need not avoid theirs."""

    def __init__(self, plan: SystemPlan) -> None:
        self.plan = plan
        union = plan.union
        self._names = Names()
        self.multipliers = [self._new(ascii_name(name)) for name in plan.model.coefficients]
        self.columns = [self._new("one" if each == 1 else label(each)) for each in union.columns[: plan.width]]
        names = {place: union.sums[place].name for place in plan.used_sums}
        self.sums = {place: self._new("n" if name == "sum_1" else name) for place, name in names.items()}
        self.origin = [self._new(factor.origin_name) for factor in union.factors]
        largest = max(each.size for each in plan.sets)
        self.is_unrolled = largest <= MOST_UNROLLED_IN_SET

    def _new(self, wanted: str) -> sp.Symbol:
        return sp.Symbol(self._names.new(wanted))

    @cached_property
    def gram(self) -> sp.Matrix:
        return self._gram_of(self.sums)

    def _gram_of(self, sums: Mapping[int, sp.Symbol]) -> sp.Matrix:
        """The sum at each place of G, and zero where none is read."""
        width = self.plan.width
        return sp.Matrix(
            [[sums.get(place, 0) for place in row[:width]] for row in self.plan.union.filled_layout[:width]]
        )

    @cached_property
    def shift(self) -> Shift:
        return shift_of(self.plan.union, self.origin, self._names)

    def multipliers_of(self, chosen: EquationSet) -> list[sp.Symbol]:
        return [self.multipliers[place] for place in chosen.places]

    def coefficients(self, chosen: EquationSet) -> list[sp.Expr]:
        return self.plan.unshifted(chosen, self.shift, self.multipliers_of(chosen))

    @cached_property
    def solved(self) -> tuple[list[Paragraph], list[SolvedSet]]:
        """Each step of the core is one paragraph, for all the sets."""
        known: dict[sp.Expr, sp.Expr] = {sp.S.Zero: sp.S.Zero}
        recorders = [Recorder() for _ in self.plan.sets]
        pairs = zip(self.plan.sets, recorders, strict=True)
        sets = [self._solved(each, [self.gram] * len(each.equations), recorder, known) for each, recorder in pairs]
        steps = zip(*(recorder.paragraphs for recorder in recorders), strict=True)
        return [Paragraph(step[0].comment, [line for each in step for line in each.statements]) for step in steps], sets

    def own_sums(self, chosen: EquationSet) -> list[dict[int, sp.Symbol]]:
        """As `sums`, for each equation of a set whose weights differ. Each has only those that it reads."""
        read = [*map(self.plan.sums_in, chosen.designs)]
        if len(read) == 1:
            return [{place: self.sums[place] for place in read[0]}]
        return [{place: self._new(f"eq{k}_{self.sums[place]}") for place in each} for k, each in enumerate(read, 1)]

    def solved_alone(
        self, chosen: EquationSet, sums: Sequence[Mapping[int, sp.Symbol]]
    ) -> tuple[list[Paragraph], list[SolvedSet]]:
        """As `solved`, for one set from its `own_sums`."""
        recorder = Recorder()
        solved = self._solved(chosen, [*map(self._gram_of, sums)], recorder, {sp.S.Zero: sp.S.Zero})
        return recorder.paragraphs, [solved]

    def _solved(
        self, chosen: EquationSet, grams: Sequence[sp.Matrix], recorder: Recorder, known: dict[sp.Expr, sp.Expr]
    ) -> SolvedSet:
        own = [design * gram * design.T for design, gram in zip(chosen.designs, grams, strict=True)]
        size = chosen.size
        responses = [self.columns[self.plan.responses[e]] for e in chosen.equations]
        response = f"_{responses[0]}" if len(responses) == 1 else "y"

        def matrix(letter: str) -> Recorded:
            def name(place: tuple[int, int]) -> sp.Symbol:
                if letter == "s" and place == (size, size):
                    return self._new(f"s_r{response}" if len(responses) == 1 else "s_r")
                terms = "".join(str(chosen.places[k]) for k in place if k < size)
                return self._new(letter + terms + response * place.count(size))

            return _Once(recorder, name, known)

        sums, remainders, multiples, root = map(matrix, "gsmv")
        unknowns = self.multipliers_of(chosen)
        multipliers = Recorded(recorder, unknowns.__getitem__, names_copies=True)
        recorder.run(_add_up, reduce(add, own), sums)
        recorder.run(core.eliminate, size, sums, remainders, multiples)
        recorder.run(core.substitute_back, size, multiples, multipliers)
        recorder.run(core.invert, size, multiples, [PivotRoot(remainders[k, k]) for k in range(size)], root)

        s_r = remainders[size, size]
        shares = Recorded(recorder, lambda k: self._new(f"s_r_{responses[k]}"))
        recorder.run(_share_out, own if len(own) > 1 else [], unknowns, shares)
        return SolvedSet(
            unknowns,
            [[root.get((j, k), sp.S.Zero) for j in range(size)] for k in range(size)],
            [sp.sqrt(sums[k, k]) for k in range(size + 1)],
            s_r,
            list(shares.values()) or [s_r],
        )


def _add_up(matrix: sp.Matrix, sums: Recorded) -> None:
    """Each entry of the normal equations adds up what every equation gives it."""
    for i in range(matrix.rows):
        for j in range(i + 1):
            sums[i, j] = matrix[i, j]


def _share_out(matrices: Sequence[sp.Matrix], multipliers: Sequence[sp.Symbol], shares: Recorded) -> None:
    """Each equation's own S_r is its squared residual, multiplied out and summed."""
    misfit = [*multipliers, -1]
    for place, matrix in enumerate(matrices):
        rows = []
        for j, factor in enumerate(misfit):
            later = (2 * misfit[k] * matrix[j, k] for k in range(j + 1, len(misfit)))
            rows.append(factor * sp.Add(factor * matrix[j, j], *later))
        shares[place] = sp.Add(*rows)


def stacked_bounds(
    chosen: EquationSet, errors: ColumnErrors, norms: Sequence[sp.Symbol], parts: Sequence[sp.IndexedBase]
) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The most that a set's terms and response measure about zero, and the norms of their rounding errors.

    `errors` gives both for the columns, from the columns' norms in one equation's rows. A fit knows only the `norms`
    of the terms and the response over the stacked rows, and each equation's `parts`. So each equation's rows are
    bounded from those, and the bounds are added up.
    """
    about_zero, moved = [], []
    for design, own_parts in zip(chosen.designs, parts, strict=True):
        known = {symbol: own_parts[k] for k, symbol in enumerate(errors.rounded_parts)}
        known |= {errors.norms[column]: most for column, most in _column_norms(chosen, design, norms).items()}
        sizes = design.applyfunc(abs)
        about_zero.append((sizes * sp.Matrix(errors.term_norms[1])).xreplace(known))
        moved.append((sizes * sp.Matrix(errors.in_doubles)).xreplace(known))
    *terms, _ = reduce(add, about_zero)
    response = _response_about_zero([each[-1] for each in about_zero], norms[-1])
    return [*terms, response], list(reduce(add, moved))


def _column_norms(chosen: EquationSet, design: sp.Matrix, norms: Sequence[sp.Symbol]) -> dict[int, sp.Expr]:
    """The most that each column measures in one equation, where some term is a multiple of it.

    That term measures at least as much over all the equations. Of several, the one in the fewest is the closest.
    """
    entries = design.todok()
    bounds: dict[int, sp.Expr] = {}
    for row, column in sorted(entries, key=lambda place: chosen.count_with(place[0])):
        bounds.setdefault(column, norms[row] / abs(entries[row, column]))
    return bounds


def _response_about_zero(in_each: Sequence[sp.Expr], norm: sp.Symbol) -> sp.Expr:
    """Each equation's bound is the whole `norm`, plus what its origin adds.

    Their sum would count that norm for every equation, and so raise the floor of `digits`. It counts once here, and
    the origins lie in different rows, so they add in squares.
    """
    from_origins = [part for each in in_each if (part := each.xreplace({norm: 0})) != 0]
    return norm + reduce(Hypot, from_origins) if from_origins else norm
