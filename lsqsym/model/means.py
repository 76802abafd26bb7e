"""The forms that a model with means takes on its way to a fit."""

from collections.abc import Mapping, Sequence

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.model import Model
from lsqsym.model.syntax import quoted
from lsqsym.model.text import to_text
from lsqsym.naming import Names


def as_variables(model: Model) -> Model:
    """With each mean as a variable that has one value. Those of the right side follow the other inputs."""
    return _as_variables(model, [mean.name for mean in model.open_means])


def _as_variables(model: Model, means: Sequence[str]) -> Model:
    in_right = [name for name in means if model.right.has(sp.Symbol(name))]
    in_left = [name for name in means if model.left.has(sp.Symbol(name))]
    return model.replace(
        variables=tuple(dict.fromkeys([*model.inputs, *in_right, *model.variables, *in_left])),
        constants=tuple(name for name in model.constants if name not in means),
        equations=tuple(_as_variables(each, means) for each in model.equations),
        undecided=None,
    )


def with_values(model: Model, means: Mapping[str, sp.Rational]) -> Model:
    """With numbers for its means, as if each had been given as a constant."""
    numbers = {sp.Symbol(name): value for name, value in means.items()}
    powers = sp.Tuple(model.left, model.offset, *model.terms).atoms(sp.Pow)
    divisors = [numbers[each.base] for each in powers if each.base in numbers and each.exp == -1]
    return model.replace(
        left=model.left.xreplace(numbers),
        terms=tuple(term.xreplace(numbers) for term in model.terms),
        offset=model.offset.xreplace(numbers),
        constants=tuple(name for name in model.constants if name not in means),
        values=(*model.values, *means.items()),
        divisors=(*model.divisors, *sorted(abs(each) for each in divisors if not each.is_Integer)),
        equations=tuple(with_values(each, means) for each in model.equations),
        undecided=None,
    )


def require_plain_means(model: Model) -> None:
    """A mean must be of numbers that are known without error."""
    for mean in model.open_means:
        if labels := [name for name in model.categories if mean.of.has(sp.Symbol(name))]:
            raise LsqError(f"{quoted(labels[0])} is a category, so it has no mean. Write a number in its place.")
    _refuse_measured_means(model)


def _refuse_measured_means(model: Model) -> None:
    """The mean of what is measured has noise of its own, which the errors and the intervals would leave out."""
    measured = {symbol for symbol in model.left.free_symbols if symbol.name not in model.inputs}
    if noisy := [mean for mean in model.open_means if mean.of.free_symbols & measured]:
        mend = "Write a coefficient in its place."
        if not model.equations:
            mend = f"Let the coefficients take its place: {_without(model, [mean.name for mean in noisy])}"
        raise LsqError(
            f"{to_text(noisy[0].call)} comes from the values that are being fitted, so it uses up a degree of freedom "
            f"that the errors would not count. {mend}"
        )


def _without(model: Model, names: list[str]) -> Model:
    """A mean that is subtracted makes way for a constant term. One that scales is taken up by the coefficients."""
    parts = sp.Tuple(model.left, model.offset, *model.terms)

    def scales(name: str) -> bool:
        left, *rest = at_zero = parts.xreplace({sp.Symbol(name): sp.S.Zero})
        return bool(at_zero.has(sp.zoo, sp.nan) or 0 in (left, *rest[1:]))

    numbers = {name: sp.S.One if scales(name) else sp.S.Zero for name in names}
    left, offset, *terms = parts.xreplace({sp.Symbol(name): value for name, value in numbers.items()})
    coefficients = model.coefficients
    if 0 in numbers.values() and not any(term.is_number for term in terms):
        constant = Names([*model.variables, *model.constants, *coefficients]).new("a")
        coefficients = (constant, *coefficients)
        terms = [sp.S.One, *terms]
    return model.replace(left=left, offset=offset, terms=tuple(terms), coefficients=coefficients)


def refuse_borrowing(model: Model, subject: str) -> None:
    """For what has no rows of data to take a lag or a mean from."""
    if model.lags:
        raise LsqError(f"{subject} cannot have a lag. Write a variable in the place of {to_text(model.lags[0].call)}.")
    if means := model.open_means:
        raise LsqError(f"{subject} cannot have a mean. Write a number in the place of {to_text(means[0].call)}.")
