"""A circle or a sphere, fitted through the expansion that makes it linear."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import ceil, isqrt, sqrt

import numpy as np
import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.lesson import curved, numbers, outline
from lsqsym.lesson.document import Block, Plot, Series, Table, annotated, equations, inline, paragraph, prose
from lsqsym.lesson.maths import ONE, Fenced, Math, Root, Total, added, equal, joined, less, raised, times
from lsqsym.lesson.notation import Notation
from lsqsym.lesson.outline import Parts, Steps
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model.sphere_models import SphereForms
from lsqsym.model.spheres import Sphere

_MOST_POINTS = 1000
_CIRCLE_POINTS = 241
_FIGURES = 6  # Of the radius. A centre gets as many places.
_PERFECT_SHARE = 1e-24  # Squared distances below this share of the squared coordinates are only rounding.
# These steps take the left side for a measurement, and one has an r² that is no radius.
_LEFT_OUT = "Measure the fit", "Use the fitted model"

Values = Mapping[sp.Symbol, float]


def squares_of(sphere: Sphere, write: Notation, row: Math | None = None) -> Math:
    """The squared distance from the centre, with each coordinate before its part of the centre."""
    squares = []
    for name, part in zip(sphere.coordinates, sphere.centre, strict=True):
        offset = added([*write.terms(sp.Symbol(name), row), *write.terms(-part)])
        squares.append((False, raised(offset)))
    return added(squares)


def equation_of(sphere: Sphere, write: Notation) -> Math:
    return equal(squares_of(sphere, write), write(sphere.radius**2))


class SphereLesson:
    """`line` is the problem of the linear form."""

    def __init__(self, forms: SphereForms, line: Problem) -> None:
        self.forms = forms
        self.sphere = forms.sphere
        self.line = line
        self.write = line.write
        self.centre = [*map(sp.Symbol, forms.centre_names)]
        *self.slopes, self.constant = line.coefficients

    def parts(self, route: str, w: Worked | None, nearest: Values) -> Parts:
        """With data, `nearest` holds the unknowns of the least distance."""
        ordinary = outline.amended(outline.linear(self.line, route, w), dict.fromkeys(_LEFT_OUT))
        opening: Steps = {"State the model": self.statement(), "Make it linear": self.expansion()}
        closing: Steps = {
            "Find the centre and the radius": self.back(w),
            "Compare with the least distance": self.bias(),
        }
        if w:
            closing["Set the two fits side by side"] = self.side_by_side(w, nearest)
        return ordinary | {"The problem": opening, f"Back to the {self.sphere.noun}": closing}

    def _distance(self) -> Math:
        return self.line.write.subscripted(self.line.stem("ρδ"), self.line.i)

    def _total(self, summand: Math) -> Math:
        line = self.line
        return Total(times(line.write(line.weight, line.i), summand), (equal(line.i, ONE), line.n))

    def statement(self) -> Iterator[Block]:
        line, write = self.line, self.write
        yield paragraph(self.forms.as_coefficients.roles)
        yield equations(equation_of(self.sphere, write))
        yield prose("The unknowns stand on both sides. The distance of point {i} from the centre is:", i=line.i)
        yield equations(equal(self._distance(), Root(squares_of(self.sphere, write, line.i))))
        yield prose(f"The best {self.sphere.noun} is the one that the points lie nearest to, so it makes this least:")
        yield equations(equal(S_R, self._total(raised(less(self._distance(), write(self.sphere.radius))))))
        yield prose("That minimum has no formula. But the equation can be made linear, and that form has one.")

    def expansion(self) -> Iterator[Block]:
        line, write, squared_radius = self.line, self.write, self.sphere.radius**2
        crossed = [2 * part * sp.Symbol(name) for part, name in zip(self.centre, self.forms.moving, strict=True)]
        centre_squares = [part**2 for part in self.centre]
        expanded = []
        for name, part in zip(self.sphere.coordinates, self.sphere.centre, strict=True):
            x = sp.Symbol(name)
            expanded += [x**2, -2 * part * x, part**2] if part in self.centre else [(x - part) ** 2]
        rest = self._sum([squared_radius, *(-each for each in centre_squares)])
        gathered = added([*map(write.term, crossed), (False, Fenced(rest) if self.centre else rest)])
        yield prose("Multiply out the squares, and gather the unknowns on the right:")
        yield annotated(
            (equal(self._sum(expanded), write(squared_radius)), "multiply out"),
            (equal(write(line.left), gathered), "gather"),
        )
        meanings = [equal(write(a), write(2 * part)) for a, part in zip(self.slopes, self.centre, strict=True)]
        yield prose("Give each combination of unknowns a name of its own:")
        yield equations(joined(",", [*meanings, equal(write(self.constant), rest)]))
        yield prose("That is linear in its coefficients, so fit it by least squares, with a sum of its own:")
        yield equations(line.statement(), equal(line.misfit, line.s_r()))

    def _sum(self, terms: list[sp.Expr]) -> Math:
        """In this order."""
        return added(map(self.write.term, terms))

    def _solved(self, w: Worked) -> tuple[list[Fraction], Fraction]:
        """The linear form's centre, and the square of its radius."""
        *slopes, constant = w.used
        centre = [each / 2 for each in slopes]
        return centre, constant + sum(each**2 for each in centre)

    def back(self, w: Worked | None) -> Iterator[Block]:
        write, radius = self.write, self.sphere.radius
        halves = [equal(write(part), write(a / 2)) for part, a in zip(self.centre, self.slopes, strict=True)]
        square = equal(write(radius**2), self._sum([self.constant, *(part**2 for part in self.centre)]))
        yield prose("Solve the new names for the unknowns:")
        if not w:
            yield equations(*halves, square)
            return
        centre, squared = self._solved(w)
        if squared <= 0:
            raise LsqError("With these rounded coefficients the radius has no positive square. Give more figures.")
        root = Fraction(isqrt(squared.numerator), isqrt(squared.denominator))
        is_exact = root**2 == squared and not w.rounding
        yield equations(
            *map(w.stated, halves, centre),
            w.stated(square, squared),
            numbers.stated(write(radius), root if is_exact else Fraction(sqrt(squared)), is_exact=is_exact),
        )

    def bias(self) -> Iterator[Block]:
        line, distance, radius = self.line, self._distance(), self.write(self.sphere.radius)
        outside, across = less(distance, radius), added([(False, distance), (False, radius)])
        yield prose("The residual of the linear form is not a distance, but a difference of squares:")
        yield equations(
            equal(
                line.misfit,
                self._total(raised(less(raised(distance), raised(radius)))),
                self._total(times(raised(outside), raised(across))),
            )
        )
        part = "an arc" if len(self.sphere.coordinates) == 2 else "a cap"
        yield prose(
            f"So each squared distance is multiplied by about {{factor}}, and a smaller {self.sphere.noun} is charged "
            f"less for the same miss. Points all the way round hold it in place. On {part} they do not, and the linear "
            "form is biased towards a radius that is too small. The minimum of {s} itself is found by iteration from "
            "the linear form's answer, as lsqsym fit does.",
            factor=self.write(4 * self.sphere.radius**2),
            s=S_R,
        )

    def side_by_side(self, w: Worked, nearest: Values) -> Iterator[Block]:
        centre, squared = self._solved(w)
        linear = dict(zip(self.centre, map(float, centre), strict=True)) | {self.sphere.radius: sqrt(squared)}
        fits = linear, nearest
        points = np.array([w.rows[sp.Symbol(name)] for name in self.sphere.coordinates], float)
        weights = np.array(w.weights, float)
        rounding = _PERFECT_SHARE * weights @ np.square(points).sum(axis=0)

        def sums(values: Values) -> tuple[float, float]:
            middle, radius = self._placed(values)
            distances = np.hypot.reduce(points.T - middle, axis=1)
            s_r = weights @ (distances - radius) ** 2
            return (weights @ (distances**2 - radius**2) ** 2, s_r) if s_r > rounding else (0.0, 0.0)

        def cell(value: float) -> Math:
            return numbers.decimal(value, _FIGURES + len(str(int(abs(value) / nearest[self.sphere.radius]))) - 1)

        rows = [(self.write(name), *(cell(each[name]) for each in fits)) for name in linear]
        own_sums = zip((self.line.misfit, S_R), *map(sums, fits), strict=True)
        rows += [(name, *map(numbers.decimal, values)) for name, *values in own_sums]
        yield Table(("", "linear form", "least distance"), tuple(rows))
        if not any(sums(nearest)):
            yield prose(f"These points lie on the {self.sphere.noun}, so the two fits agree.")
        else:
            yield prose(
                f"{'Before any rounding, each' if w.rounding else 'Each'} fit is the better one by its own sum."
            )
        if len(points) == 2:
            yield self._plot(points, linear, nearest)

    def _placed(self, values: Values) -> tuple[list[float], float]:
        """The whole centre, and the radius."""
        return [float(part.xreplace(values)) for part in self.sphere.centre], values[self.sphere.radius]

    def _plot(self, points: curved.Array, linear: Values, nearest: Values) -> Plot:
        """It has no axes, so that it is drawn to one scale."""
        turn = np.linspace(0, 2 * np.pi, _CIRCLE_POINTS)

        def circle(values: Values) -> tuple[list[float], list[float]]:
            (x, y), radius = self._placed(values)
            return (x + radius * np.cos(turn)).tolist(), (y + radius * np.sin(turn)).tolist()

        stride = ceil(points.shape[1] / _MOST_POINTS)
        caption = "The points, the circle of least distance and, as a fainter line, that of the linear form."
        if stride > 1:
            caption += f" One point in {stride} is drawn."
        lines = Series("guide", *circle(linear)), Series("line", *circle(nearest))
        return Plot((*lines, Series("points", *points[:, ::stride].tolist())), inline(caption))
