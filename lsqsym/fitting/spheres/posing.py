"""What a fit of a circle or a sphere searches for, and which options it cannot take."""

from lsqsym.codegen.search import Search
from lsqsym.fitting.spec import FitSpec
from lsqsym.model import Model
from lsqsym.model.sphere_models import forms_of


def as_distances(spec: FitSpec, model: Model, search: Search | None) -> tuple[Model, Search]:
    """The model whose residuals are the distances, and a search for all its unknowns."""
    forms = forms_of(model)
    forms.refuse_any(
        {
            "--exact": spec.exact,
            "--ridge": spec.ridge or model.ridge,
            "--errors ar1": spec.errors == "ar1",
        }
    )
    is_constrained = spec.subject_to or model.constraints or model.bounds
    forms.refuse_any({"--subject-to": is_constrained}, "To fix an unknown, write its value in the model.")
    given = dict(zip(search.names, search.wanted, strict=True)) if search else {}
    has_range = isinstance(given.get(str(forms.sphere.radius)), tuple)
    forms.refuse_any({"a range of its radius": has_range}, "That is solved for exactly, so leave the range out.")
    return forms.distances, Search(forms.unknowns, tuple(map(given.get, forms.unknowns)))
