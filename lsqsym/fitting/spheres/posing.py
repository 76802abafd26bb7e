"""What a fit of a circle or a sphere searches for, and which options it cannot take."""

from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError
from lsqsym.fitting.spec import FitSpec
from lsqsym.model import Model, to_text
from lsqsym.model.sphere_models import forms_of


def as_distances(spec: FitSpec, model: Model, search: Search | None) -> tuple[Model, Search]:
    """The model whose residuals are the distances, and a search for all its unknowns."""
    forms = forms_of(model)
    forms.refuse_any(
        {
            "--exact": spec.exact,
            "--subject-to": spec.subject_to or model.constraints or model.bounds,
            "--ridge": spec.ridge or model.ridge,
            "--errors ar1": spec.errors == "ar1",
        }
    )
    if forms.sphere.radius.is_nonpositive:
        raise LsqError(f"A radius must be positive, and this one is {to_text(forms.sphere.radius)}.")
    given = dict(zip(search.names, search.wanted, strict=True)) if search else {}
    wanted = (given.get(name) if name in forms.centre_names else None for name in forms.unknowns)
    return forms.distances, Search(forms.unknowns, tuple(wanted))
