"""Products of factors, each from a smaller one, and Horner's rule on them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

Monomial = tuple[int, ...]  # The power of each factor.
Value = TypeVar("Value")


class Step(NamedTuple):
    """product = lower · the factor at this place."""

    product: Monomial
    lower: Monomial
    factor: int


def lowered(monomial: Monomial, factor: int) -> Monomial:
    return (*monomial[:factor], monomial[factor] - 1, *monomial[factor + 1 :])


@lru_cache(maxsize=128)
def steps_of(monomials: tuple[Monomial, ...]) -> list[Step]:
    """Every monomial but 1, each after what it needs."""
    steps: dict[Monomial, Step] = {}
    for monomial in monomials:
        while any(monomial) and monomial not in steps:
            used = [k for k, times in enumerate(monomial) if times]
            last = next((k for k in reversed(used) if lowered(monomial, k) in monomials), used[-1])
            steps[monomial] = Step(monomial, lowered(monomial, last), last)
            monomial = lowered(monomial, last)
    return sorted(steps.values(), key=lambda step: (sum(step.product), -step.factor * (sum(step.product) == 1)))


def nested(
    monomials: tuple[Monomial, ...], multipliers: Sequence[Value], times: Callable[[int, list[Value]], Value]
) -> list[Value]:
    """The parts of Σ multiplier·monomial by Horner's rule. `times` multiplies a factor by the sum of some parts."""
    parts = {monomial: [multiplier] for monomial, multiplier in zip(monomials, multipliers, strict=True)}
    for step in reversed(steps_of(monomials)):
        parts.setdefault(step.lower, []).append(times(step.factor, parts.pop(step.product)))
    return next(iter(parts.values()), [])
