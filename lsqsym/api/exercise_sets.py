"""One model's exercises: their data, their questions and their keys."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from numbers import Integral
from typing import NamedTuple

from lsqsym.algebra import derive
from lsqsym.algebra.transformations import transformation
from lsqsym.api.lesson_plans import curved_rows
from lsqsym.errors import LsqError, NeedsValueError
from lsqsym.lesson import curved, numbers, outline, sheet
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.document import Block, Section, Table
from lsqsym.lesson.exercise import Columns, invent
from lsqsym.lesson.maths import Math
from lsqsym.lesson.measurements import measured
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.transformed import Linearisation, TransformedFit
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model
from lsqsym.model.means import refuse_borrowing

MOST_ROWS = 40


class Draw(NamedTuple):
    seed: int
    columns: Columns
    tidy: bool


def _unsuitable(model: Model) -> str | None:
    """What the model has that no table can be invented for."""
    kinds = {
        "observation equations": model.is_observations,
        "several equations": model.equations,
        "an unknown function": model.unknown_functions,
        "a category or a spline": model.has_categories_or_splines,
    }
    return next((kind for kind, is_present in kinds.items() if is_present), None)


class ExerciseSet:
    def __init__(self, model: Model, rows: int | None) -> None:
        if kind := _unsuitable(model):
            raise LsqError(f"An exercise cannot have {kind}. For a worked lesson, use `lsqsym derive`.")
        refuse_borrowing(model, "An exercise")
        self.rows, self.p, self.way = rows, Problem.of_model(derive(model)), None
        self.unknowns = curved.unknowns(self.p) if model.searched else self.p.coefficients
        if model.is_restricted:
            raise LsqError(
                "An exercise's answers are those of plain least squares. Leave out the constraints, bounds and ridge."
            )
        if unset := model.unset_constants:
            raise NeedsValueError(f"An exercise needs numbers: give --const {unset[0]}=VALUE.")
        if rows is not None and not (isinstance(rows, Integral) and len(self.unknowns) < rows <= MOST_ROWS):
            raise LsqError(f"--rows is from {len(self.unknowns) + 1}, one more than the unknowns, to {MOST_ROWS}.")
        if model.searched:
            if not (found := transformation(model)):
                raise LsqError(
                    f"The model is not linear in {', '.join(model.searched)}, and no transformation makes it so. "
                    f"For an exercise by hand, give --const {model.searched[0]}=VALUE."
                )
            self.way = Linearisation(self.p, Problem.of_model(derive(found.model)).transformed(), found)

    def _draw(self, seed: int) -> Draw:
        if self.way:
            return Draw(seed, measured(self.way, seed, self.rows or max(6, len(self.unknowns) + 3)), False)
        return Draw(seed, *invent(self.p.model, seed, self.rows))

    def different(self, seed: int, count: int) -> list[Draw]:
        def unseen() -> Iterator[Draw]:
            seen = []
            for draw in map(self._draw, range(seed, seed + 4 * count)):
                if draw.columns not in seen:
                    seen.append(draw.columns)
                    yield draw

        if len(made := [*islice(unseen(), count)]) < count:
            raise LsqError(f"Only {len(made)} different sheets were found for this model. Give more --rows.")
        return made

    def questions(self, draw: Draw) -> tuple[Block, ...]:
        return tuple(sheet.questions(self.p, draw.columns, draw.tidy))

    def _fit(self, draw: Draw) -> Worked | TransformedFit:
        w = Worked(self.way.line if self.way else self.p, draw.columns, None, None)
        return TransformedFit(self.way, curved_rows(self.p, LessonRows(draw.columns)), w) if self.way else w

    def answers(self, draw: Draw) -> list[Fraction]:
        """The value of each of the `unknowns`, as the key finds it."""
        return self._values(self._fit(draw))

    def _values(self, fit: Worked | TransformedFit) -> list[Fraction]:
        return [*map(Fraction, fit.solution if isinstance(fit, Worked) else map(fit.values.__getitem__, self.unknowns))]

    def key(self, draw: Draw) -> tuple[Block, ...]:
        if isinstance(fit := self._fit(draw), Worked):
            return outline.document(outline.linear(self.p, "calculus", fit)).blocks
        return outline.document(outline.linearised(fit.way, fit, {})).blocks

    def keys(self, draws: list[Draw]) -> tuple[Block, ...]:
        """The answers for marking, the derivation, and then each sheet's calculation."""
        fits = {draw.seed: self._fit(draw) for draw in draws}
        rows: list[tuple[str | Math, ...]] = []
        for seed, fit in fits.items():
            rows.append((str(seed), *map(numbers.decimal, self._values(fit))))
        answers = Section(("The answers",), (Table(("exercise", *map(self.p.write, self.unknowns)), tuple(rows)),))
        shared = outline.linearised(self.way, None, {}) if self.way else outline.linear(self.p, "calculus")
        own = (Section((f"Exercise {seed}",), outline.answers(fit), new_page=True) for seed, fit in fits.items())
        return (answers, *outline.document(shared).blocks, *own)
