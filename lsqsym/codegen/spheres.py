"""Code for a circle or a sphere: the ordinary code of its linear form, which ends in the centre and the radius."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import sympy as sp

from lsqsym.codegen.comments import paragraph, printable
from lsqsym.codegen.generate import Generated, load
from lsqsym.codegen.plan import plan_of
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.rendering import WIDTH
from lsqsym.codegen.targets import Adviser, Options, refuse_foreign, target_named
from lsqsym.model import Model, to_text
from lsqsym.model.columns import listed
from lsqsym.model.sphere_models import SphereForms, forms_of

if TYPE_CHECKING:
    from lsqsym.codegen.checking.samples import Rows

_TARGETS = "numpy", "numba", "c", "js"


@dataclass(frozen=True)
class SphereCode:
    """What a target's templates need for the way back from the linear form."""

    forms: SphereForms

    @cached_property
    def linear(self) -> Model:
        """A coordinate whose centre is known has its square on the right, so that `predict` takes it too."""
        forms, sphere = self.forms, self.forms.sphere
        pairs = zip(sphere.coordinates, sphere.centre, strict=True)
        known = sp.Add(*((sp.Symbol(name) - part) ** 2 for name, part in pairs if name not in forms.moving))
        return forms.linear.replace(left=forms.linear.left - known, offset=-known)

    @property
    def unknowns(self) -> str:
        return printable(listed(self.forms.unknowns))

    @property
    def axes(self) -> list[int]:
        """For each unknown part of the centre, the place of its coordinate among the arguments."""
        return [*map(self.linear.variables.index, self.forms.moving)]

    @property
    def known_centre(self) -> list[sp.Expr]:
        """In the order of the arguments, with zero for what is unknown."""
        parts = dict(zip(self.forms.sphere.coordinates, self.forms.sphere.centre, strict=True))
        return [sp.S.Zero if name in self.forms.moving else parts[name] for name in self.linear.variables]

    def offsets(self, code: Printer, coefficients: str) -> list[str]:
        """Each argument less its part of the centre. `coefficients` is the array that has the unknown parts."""
        centre = self.known_centre
        for j, k in enumerate(self.axes):
            centre[k] = code.symbol(f"{coefficients}[{j}]")
        return [code.plain(sp.Symbol(name) - part) for name, part in zip(self.linear.variables, centre, strict=True)]

    @property
    def remarks(self) -> list[str]:
        forms, sphere = self.forms, self.forms.sphere
        *slopes, constant = map(sp.Symbol, forms.linear.coefficients)
        centre = [*map(sp.Symbol, forms.centre_names)]
        halves = (f"{to_text(part)} = {to_text(slope / 2)}" for part, slope in zip(centre, slopes, strict=True))
        square = " + ".join(map(to_text, [constant, *(part**2 for part in centre)]))
        way_back = ", ".join([*halves, f"{to_text(sphere.radius**2)} = {square}"])
        return [
            f"The code solves the linear form {forms.linear}, and returns {listed(forms.unknowns)}: {way_back}.",
            f"That is not the {sphere.noun} of least distance, which lsqsym fit gives. Where noisy points cover only "
            "a part of it, the linear form's radius is too small, and the standard errors leave out that bias.",
        ]

    def comment(self, width: int = WIDTH) -> list[str]:
        """What opens the code, above the account of the linear form."""
        sphere = self.forms.sphere
        texts = [
            f"Fit of the {sphere.noun} {sphere.text}.",
            *self.remarks,
            "A prediction is a point's distance from the surface, and is positive outside it. S_r belongs to the "
            "linear form, as does all that follows.",
        ]
        return [line for text in texts for line in (*paragraph(text, width=width), "")]


def _options_for(model: Model, target_name: str, options: Options) -> Options:
    forms, target = forms_of(model), target_named(target_name)
    forms.require_unknown_radius("Generated code")
    forms.refuse_any(
        {
            f"--target {target_name}": target_name not in _TARGETS,
            "--with": options.extras,
            "--loss in generated code": options.loss,
            "--subject-to or --ridge": model.is_restricted,
        }
    )
    refuse_foreign(target, options)
    return replace(options, sphere=SphereCode(forms))


def generate_sphere(model: Model, target_name: str, options: Options, data: "Rows | None", checked: bool) -> Generated:
    """Raises CheckError, and so gives no source, if the code disagrees with a precise solve of the linear form."""
    from lsqsym.codegen.checking.spheres import check_sphere

    options = _options_for(model, target_name, options)
    forms, code = forms_of(model), SphereCode(forms_of(model))
    target, plan = target_named(target_name), plan_of(code.linear)
    source = target.source(plan, options)
    if not checked:
        return Generated(forms.as_coefficients, source, [], code.remarks)
    run = target.runner(plan, source, options)
    agreements = check_sphere(forms, run, data, in_doubles=options.precision == "double")
    notes = target.notes(plan, source, options) if isinstance(target, Adviser) else []
    return Generated(forms.as_coefficients, source, agreements, [*code.remarks, *notes])


def load_sphere(model: Model, target_name: str, options: Options) -> ModuleType:
    return load(SphereCode(forms_of(model)).linear, target_name, _options_for(model, target_name, options))
