"""Exercises. What builds them is imported on first use, so that fitting starts quickly."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Integral
from typing import TYPE_CHECKING, Any

from lsqsym.api.lesson_spec import LessonSpec
from lsqsym.api.lessons import Lesson
from lsqsym.api.readings import tell_readings
from lsqsym.codegen.search import model_and_search
from lsqsym.display import Typeset, notebook_html
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Document, Section, prose
from lsqsym.model import Constants, Model
from lsqsym.model.sphere_models import forms_of

if TYPE_CHECKING:
    from lsqsym.lesson.sheet import Question

Columns = dict[str, list[Fraction]]
MOST_SHEETS = 500


@dataclass(frozen=True)
class Exercise(Typeset):
    """`answers` has every value that the sheet asks for, by name: the unknowns, `s_r`, `r2` and the sums.

    For a class set, each name has a list with a value for each sheet. There, `answers` and `data` start with a column
    of the sheets' numbers.
    """

    sheet: Lesson
    key: Lesson
    data: Columns
    tidy: bool
    answers: dict[str, Any]
    _quiz: tuple["Question", ...] = field(repr=False)

    def to_gift(self) -> str:
        """Numerical questions for Moodle to import."""
        from lsqsym.render.gift import gift

        return gift(self._quiz)

    def to_csv(self) -> str:
        text = io.StringIO()
        rows = ([f"{numbers.to_figures(each, 30):f}" for each in row] for row in zip(*self.data.values(), strict=True))
        csv.writer(text, lineterminator="\n").writerows([list(self.data), *rows])
        return text.getvalue()


def exercise(
    model: Model | str,
    seed: int = 0,
    *,
    count: int = 1,
    rows: int | None = None,
    title: str | None = None,
    notation: str = "engineering",
    weighted: bool = False,
    positive: bool = False,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    variables: Sequence[str] | str | None = None,
) -> Exercise:
    """A sheet, its worked key and its data. The same seed gives the same exercise.

    `count` gives that many different ones, from this seed upwards. Each bears its seed as its number.
    `weighted` adds a column of weights, `positive` keeps the answers positive, and `notation` may be "statistics".
    """
    from lsqsym.api.exercise_sets import ExerciseSet

    if not isinstance(title, str | None):
        raise LsqError(f"The title is a text, not {title!r}.")
    if not isinstance(seed, Integral):
        raise LsqError(f"--seed is a whole number, not {seed!r}.")
    if not isinstance(count, Integral) or not 1 <= count <= MOST_SHEETS:
        raise LsqError(f"--count is from 1 to {MOST_SHEETS}.")
    spec = LessonSpec(notation=notation)
    spec.check(model, None)
    model = model_and_search(model, None, coefficients=coefficients, constants=constants, variables=variables)[0]
    if model.sphere:
        forms_of(model).refuse_any({"an exercise": True}, "For a worked example, give lsqsym derive some points.")
    setter = ExerciseSet(model, rows, statistics=spec.statistics, weighted=weighted, positive=positive)
    heading = (title or "").strip() or "Least squares"
    tell_readings(model)
    made = setter.different(int(seed), count)
    tidy = all(each.tidy for each in made)
    solved = [*map(setter.answers, made)]
    quiz = tuple(setter.quiz(made, heading))
    if count == 1:
        (one,), name = made, title or f"{heading}: exercise {seed}"
        sheet, key = Document(name, setter.questions(one)), Document(f"{name}, worked key", setter.key(one))
        return Exercise(Lesson(sheet), Lesson(key), one.columns, tidy, solved[0], quiz)
    sheets = (
        Section((f"{heading}: exercise {each.seed}",), (prose("Name:"), *setter.questions(each)), new_page=True)
        for each in made
    )
    label = "exercise" if "exercise" not in (*model.variables, *solved[0]) else "(exercise)"
    data = {label: [Fraction(each.seed) for each in made for _ in each.columns[model.variables[0]]]}
    data |= {name: [value for each in made for value in each.columns[name]] for name in made[0].columns}
    answers = {label: [each.seed for each in made], **{name: [each[name] for each in solved] for name in solved[0]}}
    keys = Document(f"{heading}: worked keys", setter.keys(made))
    return Exercise(Lesson(Document("", tuple(sheets))), Lesson(keys), data, tidy, answers, quiz)


@notebook_html.register
def _(subject: Exercise) -> str | None:
    return notebook_html(subject.sheet)
