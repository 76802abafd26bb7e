"""A linear model, apart from any data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any, Self

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.model import syntax
from lsqsym.model.borrowed import Lag, Mean
from lsqsym.model.building import Declared, fields_from_basis, fields_from_text
from lsqsym.model.columns import Headers, listed, require_columns
from lsqsym.model.constraints import Constraint, options_to_fix, read_constraints
from lsqsym.model.declarations import (
    Constants,
    declared_names,
    given_constants,
    given_names,
)
from lsqsym.model.markers import BSpline, Level, Spline, split, stands_for_levels
from lsqsym.model.spheres import Sphere
from lsqsym.model.text import Verbatim, sum_text, to_text
from lsqsym.model.trees import from_tree, to_tree
from lsqsym.wording import abridged


@dataclass(frozen=True, init=False, repr=False)
class Model(Typeset):
    """left = Σ coefficient·term + offset.

    `variables` is the order of arguments: the right side's (`inputs`) as they first appear, then the left side's.
    `constants` are the names kept as symbols, with the `searched` parameters last, and `values` the ones that were
    replaced by numbers.
    """

    left: sp.Expr
    coefficients: tuple[str, ...]
    terms: tuple[sp.Expr, ...]
    offset: sp.Expr
    variables: tuple[str, ...]
    constants: tuple[str, ...]
    values: tuple[tuple[str, sp.Expr], ...]
    # The text, while the data may still decide the roles of its names.
    undecided: str | None
    constraints: tuple[Constraint, ...] = ()
    bounds: tuple[Constraint, ...] = ()  # Each sum is at least its value.
    # A constraint has a column for each coefficient, and then for each of these: levels such as b[loam], while b[soil]
    # stands for them all, and searched names.
    named_levels: tuple[str, ...] = ()
    rounded: tuple[sp.Expr, ...] = ()  # Numbers in the constraints that are not fractions.
    # Whether S_r gains λ·Σa² over every coefficient but the constant's. λ itself comes with the data.
    ridge: bool = False
    searched: tuple[str, ...] = ()
    # Each searched name such as K[g], with its category. The terms hold a plain K.
    by_level: tuple[tuple[str, str], ...] = ()
    divisors: tuple[sp.Rational, ...] = ()  # Decimals such as the 365.25 of t/365.25, which are printed as written.
    readings: tuple[str, ...] = ()  # How shorthand was read, such as "mx is m*x".
    lags: tuple[Lag, ...] = ()  # Each is among the variables.
    means: tuple[Mean, ...] = ()  # Each is among the constants.
    # For several equations, each with the names that it uses. `left`, `terms` and `offset` are then theirs, stacked.
    equations: tuple["Model", ...] = ()
    # For a circle or a sphere. The model is then 0 = radius - distance from the centre, which is searched.
    sphere: Sphere | None = None
    symbols: tuple[sp.Symbol, ...] = ()  # The user's own, where they carry assumptions.
    # The text of a lone equation that is no basis, with its shorthand spelled out. Spellings do not part models.
    written: str | None = field(default=None, compare=False)

    def __init__(
        self,
        text: str,
        *,
        coefficients: Sequence[str] | None = None,
        constants: Constants | None = None,
        variables: Sequence[str] | None = None,
        headers: Headers | None = None,
        searched: Sequence[str] = (),
        named_beside: Sequence[str] = (),
    ) -> None:
        """`searched` are names that are known to be no variables. The other parameters are found from the text.

        A constant must be in the text, or among those `named_beside` it, as by a constraint.
        """
        values = fields_from_text(text, Declared(coefficients, constants, variables, headers, searched, named_beside))
        equations = tuple(self.from_fields(**each) for each in values.pop("equations"))
        self._fill(**values, equations=equations)
        if headers is not None:
            require_columns(self.columns, headers)

    @classmethod
    def from_basis(
        cls,
        basis: Iterable[sp.Expr | float],
        left: sp.Expr | str = "y",
        *,
        coefficients: Sequence[str] | None = None,
        constants: Constants | None = None,
        offset: sp.Expr | float = 0,
    ) -> Self:
        """The model left = a0*basis[0] + a1*basis[1] + … + offset, from SymPy expressions."""
        model = cls.from_fields(**fields_from_basis(basis, left, coefficients, constants, offset))
        return model._substituted(model.own_symbols)

    @property
    def own_symbols(self) -> dict[sp.Symbol, sp.Symbol]:
        """The user's symbol for each plain one, where they differ."""
        return {sp.Symbol(symbol.name): symbol for symbol in self.symbols}

    @cached_property
    def plain(self) -> Self:
        """With a name alone for each symbol, which is how the rest of lsqsym knows it."""
        return self._substituted({own: plain for plain, own in self.own_symbols.items()})

    def _substituted(self, symbols: Mapping[sp.Symbol, sp.Symbol]) -> Self:
        if not symbols:
            return self
        left, offset, *terms = (each.xreplace(symbols) for each in (self.left, self.offset, *self.terms))
        return self.replace(left=left, offset=offset, terms=tuple(terms))

    def _fill(self, **values: Any) -> None:
        """Only for a model that is still being made."""
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_fields(cls, **values: Any) -> Self:
        """From the parts of a model that has been checked already."""
        model = object.__new__(cls)
        model._fill(**values)
        return model

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in some fields. `dataclasses.replace` cannot serve, since __init__ takes text."""
        current = self._fields()
        if unknown := changes.keys() - current.keys():
            raise TypeError(f"A Model has no field {min(unknown)}.")
        return self.from_fields(**(current | changes))

    def _fields(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self._fields() | {
            "left": to_tree(self.left),
            "offset": to_tree(self.offset),
            "terms": [*map(to_tree, self.terms)],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._fill(**state)
        self._fill(left=from_tree(self.left), offset=from_tree(self.offset), terms=tuple(map(from_tree, self.terms)))
        self._fill(**self._substituted(self.own_symbols)._fields())

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """It is kept, since a model is the key of many caches, and its constraints can be long."""
        return hash(tuple(getattr(self, each.name) for each in fields(self) if each.compare))

    def restricted(
        self, subject_to: Sequence[str] | str | None = None, *, ridge: bool = False, named_levels: Sequence[str] = ()
    ) -> "Model":
        """This model under linear constraints such as "a + b = 1" or "a >= 0", a ridge penalty, or both."""
        if not subject_to and not ridge:
            return self
        texts = [subject_to] if isinstance(subject_to, str) else subject_to or ()
        if texts and (self.constraints or self.bounds):
            raise LsqError("This model already has constraints. Give them all at once.")
        # A category's coefficient is many, so a constraint cannot name it as it stands.
        pairs = zip(self.coefficients, self.terms, strict=True)
        names = [None if self.categories and stands_for_levels(term) else name for name, term in pairs]
        constants = {name: sp.Symbol(name) for name in self.unset_constants} | dict(self.values)
        constraints, bounds, rounded = read_constraints(texts, [*names, *named_levels], constants)
        return self.replace(
            constraints=constraints or self.constraints,
            bounds=bounds or self.bounds,
            named_levels=tuple(named_levels) or self.named_levels,
            rounded=rounded or self.rounded,
            ridge=ridge or self.ridge,
            undecided=None,
        )

    @property
    def is_restricted(self) -> bool:
        return self.ridge or bool(self.constraints or self.bounds)

    @cached_property
    def constrains_search(self) -> bool:
        """Whether a constraint names a searched parameter."""
        return any(name.partition("[")[0] in self.searched for name in self.named_levels)

    def with_search_free(self) -> Self:
        """Without the constraints that name a searched parameter. It must have a term for each level."""
        size = len(self.coefficients)

        def others(rows: Sequence[Constraint]) -> tuple[Constraint, ...]:
            return tuple((*row[:size], row[-1]) for row in rows if not any(row[size:-1]))

        return self.replace(constraints=others(self.constraints), bounds=others(self.bounds), named_levels=())

    def require_shared_search(self, subject: str) -> None:
        if self.by_level:
            name, category = self.by_level[0]
            raise LsqError(
                f"{subject} cannot search for {self.searched_text(name)}. Use lsqsym fit, or leave out each "
                f"[{syntax.quoted(category)}] and take one level at a time."
            )

    def require_numeric_constraints(self, subject: str) -> None:
        if symbols := sorted({symbol.name for row in self.constraints for each in row for symbol in each.free_symbols}):
            mend = options_to_fix(symbols)
            raise LsqError(f"{subject} needs numbers in its constraints, not {listed(symbols)}. Give {mend}.")

    @cached_property
    def _families(self) -> tuple[sp.Expr, ...]:
        of_terms = (split(term).family for term in self.terms if term.has(Level, BSpline))
        of_parameters = (Level(sp.Symbol(category)) for _, category in self.by_level)
        return tuple(dict.fromkeys([*of_terms, *of_parameters]))

    @property
    def has_categories_or_splines(self) -> bool:
        return bool(self._families)

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(family.args[0].name for family in self._families if isinstance(family, Level))

    @property
    def splines(self) -> tuple[sp.Expr, ...]:
        return tuple(family for family in self._families if isinstance(family, Spline))

    @property
    def penalised(self) -> tuple[bool, ...]:
        return tuple(self.ridge and not term.is_number for term in self.terms)

    def for_headers(self, headers: Headers | None, searched: Sequence[str] = ()) -> "Model":
        """This model with its roles read against a table's columns, and with these names among its unknowns."""
        if self.undecided is not None:
            constants = (*((name, None) for name in self.unset_constants), *self.values)
            columns, known = headers and tuple(headers), tuple(name for name, _ in constants)
            read = _parsed(self.undecided, None, constants, None, columns, (*searched,), known)
            return read if read.divisors == self.divisors else read.replace(divisors=self.divisors)
        model = self
        if named := [name for name in searched if name not in self.coefficients]:
            declared_names(named, [*self.variables, *self.constants], "searched name")
            sought = tuple(dict.fromkeys([*named, *self.searched]))
            variables, fixed = (
                [name for name in each if name not in sought] for each in (self.variables, self.constants)
            )
            model = self.replace(variables=tuple(variables), constants=(*fixed, *sought), searched=sought)
        if headers is not None:
            model.require_known_functions()
            require_columns(model.columns, headers)
        return model

    def require_known_functions(self) -> None:
        if names := self.unknown_functions:
            raise LsqError(
                f"{names[0]} is an unknown function, which only a derivation can take. Write out its formula, or give "
                f"its values a variable of their own. For a product, write {names[0]}*(…)."
            )

    def require_settled(self) -> None:
        """With no data, and no x or t to go by, K in S/(K + S) may be a variable or a parameter."""
        variables = {*map(sp.Symbol, self.variables)}
        if self.undecided is None or self.searched or {"x", "t"} & {*self.inputs}:
            return
        for node in self.right.atoms(sp.exp, sp.Pow):
            base, exponent = node.as_base_exp()
            curved = not exponent.is_number or (base.is_Add and exponent.is_negative)
            if curved and len(names := sorted(map(str, node.free_symbols & variables))) > 1:
                raise LsqError(
                    f"In {to_text(node)}, it is unclear which of {listed(names)} are data. Name all the data with "
                    f"--variables, out of {','.join(self.variables)}. The rest are then fitted."
                )

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The variables of the right side: what a prediction needs."""
        used = {symbol.name for part in (*self.terms, self.offset) for symbol in part.free_symbols}
        return tuple(name for name in self.variables if name in used or name in self.categories)

    @property
    def columns(self) -> list[str]:
        """What the data must have: the variables, with each lag's own columns in its place."""
        sources = {lag.name: (lag.column, *lag.within) for lag in self.lags}
        return [*dict.fromkeys(column for name in self.variables for column in sources.get(name, [name]))]

    @property
    def is_observations(self) -> bool:
        """Whether it is observation equations: several, with no variable on any right side."""
        return bool(self.equations) and not self.inputs

    @cached_property
    def unknown_functions(self) -> list[str]:
        """Such as the f of f(x). Only a derivation can take them."""
        calls = sp.Tuple(self.left, *self.terms, self.offset).atoms(AppliedUndef)
        return sorted({call.name for call in calls})

    @property
    def measured(self) -> str | None:
        """The variable that only the left side has, if there is just one."""
        own = [name for name in self.variables if name not in self.inputs]
        return own[0] if len(own) == 1 else None

    @property
    def unset_constants(self) -> list[str]:
        """Those that have no value, and get none from a search or the rows."""
        found = {*self.searched, *(mean.name for mean in self.means)}
        return [name for name in self.constants if name not in found]

    @cached_property
    def open_means(self) -> list[Mean]:
        """Those that have no value yet. In a fit's own model, each is among the `values`."""
        return [mean for mean in self.means if mean.name in self.constants]

    @property
    def lags_of_left(self) -> list[Lag]:
        """Those of what is measured. They hold earlier rows' errors."""
        return [lag for lag in self.lags if lag.name in self.inputs and self.left.has(sp.Symbol(lag.column))]

    @property
    def numeric_inputs(self) -> list[str]:
        return [name for name in self.inputs if name not in self.categories]

    @property
    def has_plain_left(self) -> bool:
        """Whether the left side is a lone name that the right side lacks."""
        return isinstance(self.left, sp.Symbol) and self.left.name not in self.inputs

    @property
    def left_variable(self) -> str | None:
        """What undoing the left side gives: T for 1/T."""
        return None if self.left.is_Symbol else self.measured

    @cached_property
    def right(self) -> sp.Expr:
        return sp.Add(
            *(sp.Symbol(name) * term for name, term in zip(self.coefficients, self.terms, strict=True)), self.offset
        )

    @property
    def response(self) -> sp.Expr:
        """What the terms are fitted to."""
        return self.left - self.offset

    @cached_property
    def known_offset(self) -> sp.Expr:
        """The part of the offset that holds no searched parameter."""
        return self.offset.as_independent(*map(sp.Symbol, self.searched), as_Add=True)[0]

    @property
    def roles(self) -> str:
        """Which name has which role, in one line."""
        fixed = [f"{syntax.quoted(name)} = {to_text(value, self.divisors)}" for name, value in self.values]
        names = [*map(coefficient_text, self.coefficients, self.terms)]
        roles = {
            "Coefficients": abridged(names, 24),
            "Variables": listed(self.variables, 24),
            "Constants": ", ".join([*map(syntax.quoted, self.unset_constants), *fixed]),
            "Searched": abridged([*map(self.searched_text, self.searched)], 24),
            "Reading": "; ".join(self.readings[:24]),
        }
        return " ".join(f"{role}: {names}." for role, names in roles.items() if names)

    def searched_text(self, name: str) -> str:
        """K[g], if it has a value for each level."""
        category = dict(self.by_level).get(name)
        return f"{syntax.quoted(name)}[{syntax.quoted(category)}]" if category else syntax.quoted(name)

    def term_text(self, term: sp.Expr) -> str:
        """With K[g] for a K that has a value for each level."""
        return to_text(term.xreplace(self._with_categories), self.divisors)

    @cached_property
    def _with_categories(self) -> dict[sp.Symbol, Verbatim]:
        return {sp.Symbol(name): Verbatim(self.searched_text(name)) for name, _ in self.by_level}

    def __str__(self) -> str:
        if self.equations:
            return "; ".join(map(str, self.equations))
        if self.sphere:
            return self.sphere.text
        lags = {sp.Symbol(lag.name): lag.call for lag in self.lags}
        calls = lags | {sp.Symbol(mean.name): mean.call.xreplace(lags) for mean in self.means}
        calls |= self._with_categories
        written = dict.fromkeys(map(_as_written, self.coefficients, self.terms))
        known = [("", part) for part in self.offset.as_ordered_terms() if part != 0]
        left = to_text(self.left.xreplace(calls), self.divisors)
        right = sum_text([(name, term.xreplace(calls)) for name, term in (*written, *known)], self.divisors)
        is_observation = self.left.is_number and not self.variables
        return f"{right} = {left}" if is_observation else f"{left} = {right}"

    def __repr__(self) -> str:
        return f"Model({str(self)!r})"


def coefficient_text(name: str, term: sp.Expr) -> str:
    """a[species] for all the levels, and a[Adelie] for one."""
    if not term.has(Level):
        return syntax.quoted(name)
    category, *level = split(term).marker.args
    return name if level else f"{syntax.quoted(name)}[{syntax.quoted(category.name)}]"


def _as_written(name: str, term: sp.Expr) -> tuple[str, sp.Expr]:
    """All of a spline's members are one term, with no coefficient."""
    if not term.has(Level, BSpline):
        return syntax.quoted(name), term
    parts = split(term)
    return (coefficient_text(name, term), parts.rest) if term.has(Level) else ("", parts.family * parts.rest)


def as_model(
    model: Model | str,
    headers: Headers | None = None,
    *,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    variables: Sequence[str] | None = None,
    searched: Sequence[str] = (),
    named_beside: Sequence[str] = (),
) -> Model:
    """Text or a Model → a Model, with its roles read against a table's columns if there is one."""
    if isinstance(model, Model):
        if coefficients is not None or constants:
            raise LsqError("Give coefficients= and constants= when the Model is made, or pass the model as text.")
        declared_names(variables or (), model.variables, "variable")
        return model.plain if headers is None and not searched else model.plain.for_headers(headers, searched)
    declared, order = (None if names is None else given_names(names) for names in (coefficients, variables))
    fixed, columns = tuple(given_constants(constants).items()), None if headers is None else tuple(headers)
    return _parsed(syntax.model_text(model), declared, fixed, order, columns, tuple(searched), tuple(named_beside))


@lru_cache(maxsize=256)
def _parsed(
    text: str, coefficients: Any, constants: Any, variables: Any, headers: Any, searched: Any, named_beside: Any
) -> Model:
    declared = {
        "coefficients": coefficients,
        "variables": variables,
        "searched": searched,
        "named_beside": named_beside,
    }
    return Model(text, constants=dict(constants), headers=headers, **declared)
