"""Everything that a user can say about a lesson, apart from the model and the data."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lsqsym.errors import LsqError
from lsqsym.fitting.weighting import Weighting, holds_arrays
from lsqsym.lesson.numbers import Rounding
from lsqsym.model import Model

LINEAR_ROUTES, CURVED_ROUTES = ("calculus", "matrix", "projection", "all"), ("linearise", "gauss-newton")
_MOST_STEPS = 99
ARRAYS = "For a lesson, put the weights or error bars in the data and give the name of their column."
UNNAMED_WEIGHTS = "With data, name the column of weights: --weights COLUMN."


def refuse_first(mistakes: Mapping[str, object]) -> None:
    """Each message comes with whether its mistake was made."""
    if mistake := next((message for message, made in mistakes.items() if made), None):
        raise LsqError(mistake)


def refuse_unknowns_in(weighting: Weighting | None, model: Model) -> None:
    """Where no data says what the columns are, an unknown in a weight's formula would pass for one."""
    columns = weighting.columns if weighting else ()
    if unknown := next((name for name in columns if name in (*model.coefficients, *model.searched)), None):
        raise LsqError(
            f"The weights or error bars hold {unknown}, which is an unknown of the model. They must be known before "
            f"the fit. Use another name, or if {unknown} is measured, list it among the variables."
        )


@dataclass(frozen=True)
class LessonSpec:
    route: str | None = None
    family: str | None = None
    constant: bool = True
    weighted: bool = False
    weights: Any = None
    sigma: Any = None
    loss: str | None = None
    errors: str | None = None
    at: Mapping[str, float | str | Fraction] | None = None
    round: int | None = None
    figures: int | None = None
    notation: str = "engineering"
    subject_to: Sequence[str] | str | None = None
    ridge: float | str | Fraction | None = None
    grid: Sequence[str] | str | None = None
    over: str | None = None
    steps: Collection[int] | int | str | None = None
    properties: bool = False
    title: str | None = None

    def check(self, model: Any, data: Any) -> None:
        """Refuse what is wrong whatever the model and the data turn out to hold."""
        routes, has_data = LINEAR_ROUTES + CURVED_ROUTES, data is not None
        weighs = self.weighted or self.weights is not None
        mistakes = {
            "A lesson derives --errors ar1 or ar1:rows. For the other kinds, use `lsqsym fit`.": (
                str(self.errors or "ar1").lower() not in ("classical", "ar1", "ar1:rows")
            ),
            f"{self.change} goes with a model and its rows. Leave it out, or leave out --family, --grid and --over.": (
                self.change and (self.family or self.grid or self.over)
            ),
            f"{self.change} sets the weights. Leave out --weighted.": self.change and self.weighted,
            f"Choose a --route from {', '.join(routes)}.": self.route not in (None, *routes),
            "--notation is engineering or statistics.": self.notation not in ("engineering", "statistics"),
            "Give a model or a --family, and not both.": (model is None) == (self.family is None),
            "A --family has no columns to weigh by. Give --weighted.": self.family and self.weights,
            "A --family takes no data. Give a model.": self.family and has_data,
            "--subject-to, --ridge, --grid and --over need a model's own coefficients. Give a model, not a --family.": (
                self.family and (self.restricted or self.grid or self.over)
            ),
            f"A --family is linear. Choose a --route from {', '.join(LINEAR_ROUTES)}.": (
                self.family and self.route in CURVED_ROUTES
            ),
            "A --grid stands in for the data. Give one or the other.": self.grid and has_data,
            "A --grid weighs every point alike. Leave out the weights.": self.grid and weighs,
            "--over stands in for the data or a grid. Give only one of them.": self.over and (has_data or self.grid),
            "--over needs the weight's formula. Give --weights, and leave out --weighted.": self.over and self.weighted,
            "--over goes by the calculus route. Leave out --route.": self.over and self.route not in (None, "calculus"),
            "--no-constant goes with --family. Leave the constant out of the model.": model and not self.constant,
            "Give --round or --figures, and not both.": self.round is not None and self.figures is not None,
            'at gives each variable a value, as in {"x": 3.5}.': not isinstance(self.at, Mapping | None),
            "The title is a text.": not isinstance(self.title, str | None),
            "--round is from 0 to 20 decimal places.": self.round not in (None, *range(21)),
            "--figures is from 1 to 20 significant figures.": self.figures not in (None, *range(1, 21)),
        }
        refuse_first(mistakes)

    def check_for_one_equation(self, *, has_data: bool) -> None:
        """Several equations may have numbers and weights of their own, with no data."""
        if not isinstance(self.weights, str | None) or holds_arrays(None, self.sigma):
            raise LsqError(ARRAYS)
        if not has_data and ((self.at and not self.over) or self.rounding):
            raise LsqError("--at, --round and --figures need data.")
        if has_data and self.weighted and not self.weights:
            raise LsqError(UNNAMED_WEIGHTS)

    @property
    def change(self) -> str | None:
        """The first option that asks for more than given weights."""
        serial = str(self.errors).lower().startswith("ar1")
        asked = {"--loss": self.loss, "--errors ar1": serial, "--sigma": self.sigma is not None}
        return next(filter(asked.get, asked), None)

    @property
    def axes(self) -> tuple[str, ...]:
        return (self.grid,) if isinstance(self.grid, str) else tuple(self.grid or ())

    @property
    def ranges(self) -> tuple[str, ...]:
        """The grid's axes, or the interval."""
        return (str(self.over),) if self.over else self.axes

    @property
    def restricted(self) -> bool:
        return bool(self.subject_to) or self.ridge is not None

    @property
    def statistics(self) -> bool:
        return self.notation == "statistics"

    @property
    def rounding(self) -> Rounding | None:
        if self.figures is not None:
            return Rounding(self.figures, significant=True)
        return None if self.round is None else Rounding(self.round)

    @property
    def wanted_steps(self) -> set[int] | None:
        """From numbers, or from a text such as "2-4,7" or "5-"."""
        if self.steps is None:
            return None
        is_listed = isinstance(self.steps, Collection) and not isinstance(self.steps, str)
        wanted: set[int] = set()
        for part in map(str, self.steps) if is_listed else str(self.steps).split(","):  # type: ignore[arg-type]
            found = re.fullmatch(r"\s*(\d\d?)\s*(?:([-–])\s*(\d\d?)?\s*)?", part)
            if not found or (last := int(found[3] or (_MOST_STEPS if found[2] else found[1]))) < int(found[1]):
                raise LsqError(f"--steps takes the numbers of steps, as in 3, 2-4 or 1,5-7, not {self.steps}.")
            wanted.update(range(int(found[1]), last + 1))
        return wanted
