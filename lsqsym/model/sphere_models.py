"""The two ordinary models that stand for a circle or a sphere: its linear form, and the distances from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.model import Model
from lsqsym.model.spheres import Sphere
from lsqsym.model.text import to_text
from lsqsym.naming import Names


@dataclass(frozen=True)
class SphereForms:
    model: Model
    sphere: Sphere

    def _is_unknown(self, part: sp.Expr) -> bool:
        return part.is_Symbol and part.name in (*self.model.coefficients, *self.model.searched)

    @cached_property
    def axes(self) -> list[int]:
        """The places of the coordinates along which the centre is unknown."""
        return [k for k, part in enumerate(self.sphere.centre) if self._is_unknown(part)]

    @cached_property
    def moving(self) -> list[str]:
        """Those coordinates."""
        return [self.sphere.coordinates[k] for k in self.axes]

    @cached_property
    def centre_names(self) -> list[str]:
        return [self.sphere.centre[k].name for k in self.axes]

    @cached_property
    def has_unknown_radius(self) -> bool:
        return self._is_unknown(self.sphere.radius)

    @cached_property
    def unknowns(self) -> tuple[str, ...]:
        """The centre's, and then the radius."""
        radius = [self.sphere.radius.name] if self.has_unknown_radius else []
        return (*self.centre_names, *radius)

    @cached_property
    def as_coefficients(self) -> Model:
        """Only for telling the roles of the names: every unknown is a coefficient, as a user sees it."""
        ones, constants = (sp.S.One,) * len(self.unknowns), tuple(self.model.unset_constants)
        return self.model.replace(coefficients=self.unknowns, terms=ones, constants=constants, searched=())

    @cached_property
    def distances(self) -> Model:
        """0 = radius − distance from the centre. Every unknown counts as searched, which keeps them in order."""
        return self.model.replace(
            coefficients=(),
            terms=(),
            offset=-self.sphere.residual,
            constants=(*self.model.unset_constants, *self.unknowns),
            searched=self.unknowns,
            undecided=None,
        )

    @cached_property
    def linear(self) -> Model:
        """Such as x² + y² = a·x + b·y + c. The constant takes in the radius, whether that is known or not."""
        terms = (*map(sp.Symbol, self.moving), sp.S.One)
        left = self.sphere.squared_distance.xreplace(dict.fromkeys(map(sp.Symbol, self.centre_names), sp.S.Zero))
        return self.model.replace(
            left=left,
            coefficients=self._fresh_letters(len(terms)),
            terms=terms,
            offset=sp.S.Zero,
            constants=tuple(self.model.unset_constants),
            searched=(),
            readings=(),
            sphere=None,
            undecided=None,
        )

    def _fresh_letters(self, count: int) -> tuple[str, ...]:
        model = self.model
        taken = {*model.variables, *model.coefficients, *model.constants, *dict(model.values)}
        for letters in "abcd", "ABCD":
            if count <= len(letters) and taken.isdisjoint(letters[:count]):
                return tuple(letters[:count])
        names = Names(taken)
        return tuple(names.new(f"c{k}") for k in range(1, count + 1))

    def require_unknown_radius(self, subject: str) -> None:
        """`subject` is what needs the linear form."""
        if not self.has_unknown_radius:
            raise LsqError(
                f"{subject} goes by the {self.sphere.noun}'s linear form, and with its radius fixed at "
                f"{to_text(self.sphere.radius)} it has none. Make the radius an unknown, or use lsqsym fit."
            )

    def refuse_any(self, asked: Mapping[str, object], mend: str | None = None) -> None:
        """Each key names something that is refused if its value is true. The usual mend is the linear form."""
        for what, is_asked in asked.items():
            if is_asked:
                mend = mend or f'Do without that, or give the linear form as the model: "{self.linear}".'
                raise LsqError(f"A {self.sphere.noun} does not go with {what}. {mend}")


@lru_cache(maxsize=64)
def forms_of(model: Model) -> SphereForms:
    assert model.sphere is not None
    return SphereForms(model, model.sphere)


def linear_form_of(model: Model, subject: str) -> Model:
    """Any model but a circle or a sphere stays as it is. `subject` is what needs the form."""
    if not model.sphere:
        return model
    forms_of(model).require_unknown_radius(subject)
    return forms_of(model).linear
