"""Recognises the equation of a circle or a sphere by its shape: Σ (coordinate − centre)² = radius²."""

import sympy as sp

from lsqsym.errors import LsqError, offering
from lsqsym.model.columns import listed
from lsqsym.model.roles import COORDINATES
from lsqsym.model.spheres import Sphere
from lsqsym.model.written import Sides, Written, names_of


def sphere_in(written: Written) -> Sphere | None:
    """None for any other model, and where it has no unknown."""
    if len(written.equations) > 1:
        return None
    left, right = written.equations[0]
    return _sphere(written, left, right) or _sphere(written, right, left)


def refuse_other_form_of_sphere(written: Written, sides: Sides) -> None:
    """For an equation that cannot be fitted as it stands, such as (x + h)^2 + (y + k)^2 = (d/2)^2."""
    difference = sides.left - sides.right
    axes = [sp.Symbol(name) for name in "xyz" if name in names_of(difference)]
    if len(axes) < 2 or not difference.is_polynomial(*axes) or names_of(difference) <= COORDINATES:
        return
    curvature = sp.hessian(difference, axes)
    if not (curvature[0].is_nonzero and curvature == curvature[0] * sp.eye(len(axes))):
        return
    noun = "circle" if len(axes) == 2 else "sphere"
    if len(written.equations) > 1:
        raise LsqError(f"A {noun} must be a model's only equation. Fit it by itself.")
    columns = written.in_order({*(written.headers or ())} - COORDINATES)
    why = f"{listed(columns)} would be taken from the data" if columns else "not in the form that is fitted"
    squares = " + ".join(f"({axis} - {axis}_c)^2" for axis in axes)
    raise offering(f"This is a {noun}, but {why}.", f"{squares} = radius^2")


def _sphere(written: Written, squares: sp.Expr, size: sp.Expr) -> Sphere | None:
    if squares.is_Pow and squares.exp == sp.S.Half:
        squares, size = squares.base, size**2
    if not squares.is_Add or not all(term.is_Pow and term.exp == 2 for term in squares.args):
        return None
    differences = [_coordinate_and_centre(written, term.base) for term in squares.args]
    centre = dict(filter(None, differences))
    if len(centre) < len(differences) or (radius := _radius(size)) is None:
        return None
    unknowns = [name for part in (*centre.values(), radius) for name in names_of(part) if name in written.names]
    is_distinct = len({*unknowns, *centre}) == len(unknowns) + len(centre)
    if not is_distinct or not unknowns or any(_is_data(written, name) for name in unknowns):
        return None
    coordinates = written.in_order(centre)
    return Sphere(tuple(coordinates), tuple(centre[name] for name in coordinates), radius)


def _coordinate_and_centre(written: Written, difference: sp.Expr) -> tuple[str, sp.Expr] | None:
    """From x - h, h - x, x - 3 or x. With nothing else to go by, the coordinate is written first."""
    names = written.in_order(names_of(difference))
    likeliest = sorted(names, key=lambda name: (not _is_data(written, name), name not in COORDINATES))
    if not likeliest or likeliest[0] in written.declared_unknowns:
        return None
    coordinate = sp.Symbol(likeliest[0])
    for centre in (coordinate - difference, coordinate + difference):
        if centre.is_number or (centre.is_Symbol and centre != coordinate):
            return coordinate.name, centre
    return None


def _radius(square: sp.Expr) -> sp.Expr | None:
    if square.is_number:
        return sp.sqrt(square) if square.is_positive else None
    return square.base if square.is_Pow and square.exp == 2 and square.base.is_Symbol else None


def _is_data(written: Written, name: str) -> bool:
    """In a centre or a radius, a column must match exactly: a table may well have R beside the unknown r."""
    if name in written.declared_unknowns:
        return False
    return name in (written.variables or written.headers or COORDINATES)
