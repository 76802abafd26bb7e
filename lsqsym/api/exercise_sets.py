"""One model's exercises: their data, their questions and their keys."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from numbers import Integral
from random import Random
from typing import NamedTuple

from lsqsym.algebra import derive
from lsqsym.algebra.transformations import transformation
from lsqsym.api.lesson_plans import curved_rows
from lsqsym.errors import LsqError
from lsqsym.lesson import curved, numbers, outline, sheet
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.document import Block, Section, Table
from lsqsym.lesson.exercise import NO_TABLE, Columns, homework_of, invent, weights_for
from lsqsym.lesson.maths import Math
from lsqsym.lesson.measurements import measured
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.sheet import R_SQUARED, Answer, Question
from lsqsym.lesson.transformed import Linearisation, TransformedFit
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model
from lsqsym.model.means import refuse_borrowing

MOST_ROWS = 40


class Draw(NamedTuple):
    """One sheet's data, and its fit as the key finds it. Only a curved model has a way `back` from that fit."""

    seed: int
    columns: Columns
    tidy: bool
    worked: Worked
    back: TransformedFit | None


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
    def __init__(
        self,
        model: Model,
        rows: int | None,
        *,
        statistics: bool = False,
        weighted: bool = False,
        positive: bool = False,
    ) -> None:
        if kind := _unsuitable(model):
            raise LsqError(f"An exercise cannot have {kind}. For a worked lesson, use `lsqsym derive`.")
        refuse_borrowing(model, "An exercise")
        self.rows = rows
        self.positive = positive
        self.p = Problem.of_model(derive(model, weighted=weighted), statistics)
        self.weighting = str(self.p.weight) if weighted else None
        self.way = None
        self.unknowns = curved.unknowns(self.p) if model.searched else self.p.coefficients
        if model.is_restricted:
            raise LsqError(
                "An exercise's answers are those of plain least squares. Leave out the constraints, bounds and ridge."
            )
        if unset := model.unset_constants:
            raise LsqError(f"An exercise needs numbers: give --const {unset[0]}=VALUE.")
        if rows is not None and not (isinstance(rows, Integral) and len(self.unknowns) < rows <= MOST_ROWS):
            raise LsqError(f"--rows is from {len(self.unknowns) + 1}, one more than the unknowns, to {MOST_ROWS}.")
        if model.searched:
            if not (found := transformation(model)):
                raise LsqError(
                    f"The model is not linear in {', '.join(model.searched)}, and no transformation makes it so. "
                    f"For an exercise by hand, give --const {model.searched[0]}=VALUE."
                )
            line = Problem.of_model(derive(found.model, weighted=weighted), statistics)
            self.way = Linearisation(self.p, line.transformed(), found)

    def _tables(self, seed: int) -> Iterator[tuple[Columns, bool]]:
        if not self.way:
            yield from invent(self.p.model, seed, self.rows, self.weighting, positive=self.positive)
            return
        size = self.rows or max(6, len(self.unknowns) + 3)
        random = Random(f"{homework_of(self.p.model, size, self.weighting)}, table {seed}")
        columns = measured(self.way, random.getrandbits(64), size)
        if self.weighting:
            columns[self.weighting] = weights_for(size, random)
        yield columns, False

    def _draw(self, seed: int) -> Draw:
        for columns, tidy in self._tables(seed):
            rows = LessonRows(columns, self.weighting)
            worked = rows.worked(self.way.line if self.way else self.p, None)
            back = TransformedFit(self.way, curved_rows(self.p, rows), worked) if self.way else None
            draw = Draw(seed, columns, tidy, worked, back)
            has_scatter = any(worked.deviations)  # Without any, r² has no value.
            if has_scatter and (not self.positive or all(each.value >= 0 for each in self.results(draw))):
                return draw
        raise LsqError(f"{NO_TABLE} Or leave out --positive." if self.positive else NO_TABLE)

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

    def estimates(self, draw: Draw) -> list[Answer]:
        """Of the `unknowns`."""
        values = [Fraction(draw.back.values[name]) for name in self.unknowns] if draw.back else draw.worked.solution
        pairs = zip(self.unknowns, values, strict=True)
        return [Answer(str(name), self.p.write(name), value) for name, value in pairs]

    def results(self, draw: Draw) -> list[Answer]:
        """What a marker looks at: the estimates and, for a linear model, S_r and r²."""
        if draw.back:
            return self.estimates(draw)
        s_r = sum(draw.worked.residuals, Fraction(0))
        s_t = sum(draw.worked.deviations, Fraction(0))
        measures = Answer(self._unused("s_r"), S_R, s_r), Answer(self._unused("r2"), R_SQUARED, 1 - s_r / s_t)
        return [*self.estimates(draw), *measures]

    def answers(self, draw: Draw) -> dict[str, Fraction | float]:
        """The results, and then what leads to them. A value is a fraction only if that is exact."""
        w = draw.worked
        assert w.p.derivation is not None
        values = {each.name: each.value for each in self.results(draw)}
        renamed = zip(w.p.coefficients, w.solution, strict=True)
        values |= {str(name): value for name, value in renamed if name not in self.unknowns}
        values |= {self._unused(str(name)): w.total(summand) for name, summand in w.p.derivation.summands.items()}
        is_exact = w.is_exact and not draw.back
        return {name: value if is_exact else float(value) for name, value in values.items()}

    def _unused(self, name: str) -> str:
        """The model's own unknowns keep their names."""
        return self._unused(f"{name}_") if name in map(str, self.unknowns) else name

    def questions(self, draw: Draw) -> tuple[Block, ...]:
        return tuple(sheet.questions(self.p, draw.columns, draw.tidy))

    def quiz(self, draws: list[Draw], title: str) -> Iterator[Question]:
        """A question on each result of each sheet, in a category for each kind of result."""
        for alike in zip(*map(self.results, draws), strict=True):
            for draw, answer in zip(draws, alike, strict=True):
                is_whole = draw.tidy and answer in self.estimates(draw)
                blocks, tolerance = sheet.one_number(self.p, self.way, draw.columns, answer, is_whole=is_whole)
                name = f"{title}: exercise {draw.seed}, {answer.name}"
                yield Question((title, answer.name), name, blocks, answer.value, tolerance)

    def key(self, draw: Draw) -> tuple[Block, ...]:
        if draw.back:
            return outline.document(outline.linearised(draw.back.way, draw.back, {})).blocks
        return outline.document(outline.linear(self.p, "calculus", draw.worked)).blocks

    def keys(self, draws: list[Draw]) -> tuple[Block, ...]:
        """The answers for marking, the derivation, and then each sheet's calculation."""
        header: tuple[str | Math, ...] = ("exercise", *(each.symbol for each in self.results(draws[0])))
        rows: list[tuple[str | Math, ...]] = []
        for draw in draws:
            rows.append((str(draw.seed), *(numbers.decimal(each.value) for each in self.results(draw))))
        answers = Section(("The answers",), (Table(header, tuple(rows)),))
        shared = outline.linearised(self.way, None, {}) if self.way else outline.linear(self.p, "calculus")
        own = (
            Section((f"Exercise {draw.seed}",), outline.answers(draw.back or draw.worked), new_page=True)
            for draw in draws
        )
        return (answers, *outline.document(shared).blocks, *own)
