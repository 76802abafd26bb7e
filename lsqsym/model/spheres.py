"""A circle or a sphere, whose unknowns stand on both sides of its equation."""

from typing import NamedTuple

import sympy as sp

from lsqsym.model.text import to_text


class Sphere(NamedTuple):
    """Σ (coordinate − centre)² = radius², in any number of dimensions from two.

    A part of the centre, or the radius, is an unknown's symbol, a constant's symbol or a number.
    """

    coordinates: tuple[str, ...]
    centre: tuple[sp.Expr, ...]
    radius: sp.Expr

    @property
    def noun(self) -> str:
        return "circle" if len(self.coordinates) == 2 else "sphere"

    @property
    def flat_noun(self) -> str:
        """What it becomes as its radius grows."""
        return "straight line" if len(self.coordinates) == 2 else "plane"

    @property
    def squared_distance(self) -> sp.Expr:
        """Of a point from the centre."""
        pairs = zip(self.coordinates, self.centre, strict=True)
        return sp.Add(*((sp.Symbol(name) - middle) ** 2 for name, middle in pairs))

    @property
    def residual(self) -> sp.Expr:
        """How far a point lies outside the surface."""
        return sp.sqrt(self.squared_distance) - self.radius

    @property
    def text(self) -> str:
        pairs = zip(self.coordinates, self.centre, strict=True)
        squares = (to_text((sp.Symbol(name) - middle) ** 2) for name, middle in pairs)
        return f"{' + '.join(squares)} = {to_text(self.radius**2)}"
