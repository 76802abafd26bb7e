"""What a fit of a circle or a sphere found. It has no left side, so what needs one is undefined or refused."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.equation import renamed
from lsqsym.fitting.inference.diagnostics import Serial
from lsqsym.fitting.inference.notes import notes_on
from lsqsym.fitting.result import Result
from lsqsym.model import Model, quoted
from lsqsym.model.sphere_models import forms_of
from lsqsym.model.spheres import Sphere
from lsqsym.runtime.reweighting import RESIDUAL_ROUNDING_SHARE

# The curvature is what the points measure. With an error of this share, its interval is far from even in the radius.
_VAGUE_RADIUS = 0.25
_FIGURES = 12  # Of the radius, in the equation.


class SphereResult(Result):
    """Its residuals are the points' distances from the surface, which are positive outside it."""

    @property
    def sphere(self) -> Sphere:
        return forms_of(self.model).sphere

    @property
    def centre(self) -> list[float]:
        """With any parts that were known."""
        return [self._value_of(part) for part in self.sphere.centre]

    @property
    def radius(self) -> float:
        return self._value_of(self.sphere.radius)

    def _value_of(self, part: Any) -> float:
        return self.coefficients[part.name] if part.is_Symbol else float(part)

    @cached_property
    def equation(self) -> str:
        """Its two sides are Python."""
        names = {meaning: name for name, meaning in self.equation_names.items()}
        squares = []
        for name, middle in zip(self.sphere.coordinates, self.centre, strict=True):
            written = names.get(quoted(name), name)
            # A distant centre needs more figures to place the surface as well.
            figures = min(_FIGURES + len(str(int(abs(middle) / self.radius))), 17)
            sign = "-" if middle > 0 else "+"
            squares.append(f"({written} {sign} {abs(middle):.{figures}g})**2" if middle else f"{written}**2")
        return f"{' + '.join(squares)} = {self.radius:.{_FIGURES}g}**2"

    @property
    def equation_names(self) -> dict[str, str]:
        return {name: meaning for name, meaning in renamed(self.model).items() if meaning != "0"}

    @cached_property
    def t(self) -> dict[str, float | None]:
        """Zero is no special place for a centre, and no possible radius."""
        return dict.fromkeys(self.names)

    @property
    def has_f_test(self) -> bool:
        return False

    @property
    def f_dof(self) -> None:
        return None

    @property
    def _squares(self) -> None:
        return None

    @property
    def serial(self) -> Serial:
        """The pattern of mere rounding says nothing of the data."""
        size = max(self.radius, *map(abs, self.centre))
        return super().serial if math.sqrt(self.s_r / self.n) > RESIDUAL_ROUNDING_SHARE * size else Serial()

    @cached_property
    def notes(self) -> list[str]:
        return [*notes_on(self), *self._on_radius]

    @property
    def search_notes(self) -> Sequence[str]:
        return [*self.solved.notes, *self._on_radius]

    @property
    def _on_radius(self) -> list[str]:
        error = self.standard_errors.get(str(self.sphere.radius))
        if not (error and error > _VAGUE_RADIUS * self.radius and forms_of(self.model).axes):
            return []
        return [
            "The points bend little beside their scatter, so the radius may be far larger than its error says. "
            f"A {self.sphere.flat_noun} may fit nearly as well."
        ]

    def predict(self, new: Any) -> Array:
        """Each point's distance from the surface: positive outside it, and negative inside."""
        return -Points(self, new).fitted()

    @cached_property
    def fitted(self) -> Array:
        self.refuse("fitted values")

    def interval(self, *arguments: Any, **keywords: Any) -> NoReturn:
        self.refuse("an interval at a new point")

    def solve(self, *arguments: Any, **keywords: Any) -> NoReturn:
        self.refuse("solving for a variable")

    def derivative(self, *arguments: Any, **keywords: Any) -> NoReturn:
        self.refuse("a derivative")

    def refuse(self, what: str) -> NoReturn:
        raise LsqError(
            f"A {self.sphere.noun} has no left side, which is needed for {what}. Use its centre and radius, or give "
            "predict every coordinate of some points for their distances from it."
        )


def result_class(model: Model) -> type[Result]:
    return SphereResult if model.sphere else Result
