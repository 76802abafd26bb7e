"""A circle or a sphere in the saved format."""

from typing import Any

from lsqsym.fitting.saved.schema import require
from lsqsym.model import Model
from lsqsym.model.sphere_models import forms_of
from lsqsym.model.spheres import Sphere
from lsqsym.model.trees import read_tree, to_tree


def sphere_fields(sphere: Sphere) -> dict[str, Any]:
    centre = [*map(to_tree, sphere.centre)]
    return {"coordinates": sphere.coordinates, "centre": centre, "radius": to_tree(sphere.radius)}


def with_sphere(model: Model, coordinates: list[str], centre: list[Any], radius: Any) -> Model:
    """Its coordinates must be the variables, and its unknowns the searched names."""
    *parts, length = (read_tree(tree, model.searched).doit() for tree in (*centre, radius))
    sphere = Sphere(tuple(coordinates), tuple(parts), length)
    model = model.replace(sphere=sphere)
    is_whole = sorted(coordinates) == sorted(model.variables) and len(coordinates) == len(centre) > 1
    is_plain = all(part.is_Symbol or part.is_number for part in (*parts, length))
    require(is_whole and is_plain and forms_of(model).unknowns == model.searched, "fit.model.sphere")
    return model
