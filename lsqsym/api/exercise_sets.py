"""One model's exercises: their data, their questions and their keys."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lsqsym.algebra import derive
from lsqsym.algebra.linearise import transformation
from lsqsym.api.lesson_plans import curved_rows
from lsqsym.api.lesson_rows import LessonRows
from lsqsym.errors import LsqError
from lsqsym.lesson import outline, sheet, transformed
from lsqsym.lesson.document import Block, Section
from lsqsym.lesson.exercise import Columns, invent
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model


class Draw(NamedTuple):
    seed: int
    columns: Columns
    tidy: bool


class Setter:
    def __init__(self, model: Model, rows: int | None) -> None:
        if model.is_restricted:
            raise LsqError(
                "An exercise's answers are those of plain least squares. Leave out the constraints and the ridge."
            )
        self.rows, self.p = rows, Problem.of_model(derive(model))
        self.found = transformation(model) if model.searched else None
        if model.searched and not self.found:
            raise LsqError(
                f"The model is not linear in {', '.join(model.searched)}, and no transformation makes it so. "
                f"For an exercise by hand, give --const {model.searched[0]}=VALUE."
            )
        self.line = Problem.of_model(derive(self.found.model)) if self.found else self.p

    def different(self, seed: int, count: int) -> list[Draw]:
        def unseen() -> Iterator[Draw]:
            seen = []
            for each in range(seed, seed + 4 * count):
                columns, tidy = invent(self.line.model, each, self.rows, positive=bool(self.found))
                if columns not in seen:
                    seen.append(columns)
                    yield Draw(each, columns, tidy)

        if len(made := [*islice(unseen(), count)]) < count:
            raise LsqError(f"Only {len(made)} different sheets were found for this model. Give more --rows.")
        return made

    def questions(self, draw: Draw) -> tuple[Block, ...]:
        return tuple(sheet.questions(self.p, draw.columns, draw.tidy))

    def _worked(self, draw: Draw) -> Worked:
        return Worked(self.line, draw.columns, None, None)

    def _lesson(self, draw: Draw | None) -> outline.Parts:
        if not self.found:
            return outline.linear(self.p, "calculus", draw and self._worked(draw))
        data = draw and (curved_rows(self.p, LessonRows(draw.columns)), self._worked(draw))
        return outline.linearised(self.p, self.line, self.found, data, {})

    def key(self, draw: Draw) -> tuple[Block, ...]:
        return outline.document(self._lesson(draw)).blocks

    def keys(self, draws: list[Draw]) -> tuple[Block, ...]:
        """The derivation stands once, and then each sheet's numbers."""
        own = (Section((f"Exercise {each.seed}",), self._answers(each), new_page=True) for each in draws)
        return (*outline.document(self._lesson(None)).blocks, *own)

    def _answers(self, draw: Draw) -> tuple[Block, ...]:
        steps = outline.with_data(w := self._worked(draw), "calculus")
        if self.found:
            values, data = transformed.values_of(self.found, w), curved_rows(self.p, LessonRows(draw.columns))
            steps["Transform back"] = transformed.back(self.p, self.line, self.found, values)
            steps["Compare with the direct fit"] = [transformed.side_by_side(self.p, self.found, data, values)]
        return outline.numbered(steps)
