"""Numbers as mathematics: exact where that is readable, and never rounded without a mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from lsqsym.lesson.maths import Chain, Math, Number, Ratio, added, negated, raised
from lsqsym.wording import counted

FIGURES = 6
_MOST_DIGITS = 30
_LARGEST_DENOMINATOR = 100_000  # Past this, a fraction says less than its decimal.


def to_figures(value: Fraction, figures: int = FIGURES) -> Decimal:
    context = Context(figures, ROUND_HALF_UP)
    return context.normalize(context.divide(value.numerator, value.denominator))


def to_places(value: Fraction, places: int) -> Fraction:
    """Rounded as by hand: a half goes away from zero."""
    unit = Fraction(10) ** -places
    return (1 if value > 0 else -1) * int(abs(value) / unit + Fraction(1, 2)) * unit


def _written(digits: str) -> Math:
    return negated(Number(digits[1:])) if digits.startswith("-") else Number(digits)


def decimal(value: Fraction | float, figures: int = FIGURES) -> Math:
    """To so many significant figures, with a power of ten if it is very large or small."""
    number = to_figures(Fraction(value), figures)
    if -5 <= number.adjusted() < figures:
        return _written(f"{number:f}")
    mantissa, _, exponent = f"{number:e}".replace("+", "").partition("e")
    return Chain((("", _written(mantissa)), ("×", raised(Number("10"), _written(exponent)))))


def fixed(value: Fraction, places: int) -> Math:
    scaled = int(to_places(value, places) * 10**places)
    return _written(f"{Decimal(f'{scaled}e-{places}'):f}")


def places_of(value: Fraction) -> int | None:
    """The decimal places that give it exactly, if it has a readable number of digits."""
    number = to_figures(value, _MOST_DIGITS)
    if Fraction(number) != value or abs(number.adjusted()) >= _MOST_DIGITS:
        return None
    return max(0, -int(number.as_tuple().exponent))


def fraction(value: Fraction) -> Math | None:
    """None if it is too long to help a reader."""
    top, bottom = abs(value.numerator), value.denominator
    if top >= (10**_MOST_DIGITS if bottom == 1 else 10**8) or bottom > _LARGEST_DENOMINATOR:
        return None
    return added([(value < 0, Number(str(top)) if bottom == 1 else Ratio(Number(str(top)), Number(str(bottom))))])


def exact(value: Fraction) -> Math | None:
    places = places_of(value)
    return fraction(value) if places is None else fixed(value, places)


def stated(subject: Math, value: Fraction, *, is_exact: bool = True, figures: int = FIGURES) -> Math:
    """subject = 603/43 ≈ 14.0233, or as much of that as is true and worth saying."""
    parts = [("", subject)]
    in_full = fraction(value) if is_exact else None
    if in_full:
        parts.append(("=", in_full))
    if not in_full or value.denominator > 1:
        complete = is_exact and Fraction(to_figures(value, figures)) == value
        parts.append(("=" if complete else "≈", decimal(value, figures)))
    return Chain(tuple(parts))


def shown(value: Fraction, figures: int = FIGURES) -> tuple[Math, bool]:
    """For a step of a calculation: a short decimal, a small fraction or else a rounded one, and whether it is exact."""
    if Fraction(to_figures(value, figures + 4)) == value:
        return decimal(value, figures + 4), True
    top, bottom = abs(value.numerator), value.denominator
    small = fraction(value) if (bottom < 100 and top < 10**5) or (bottom < 10**4 and top < 10) else None
    return (small, True) if small else (decimal(value, figures), False)


@dataclass(frozen=True)
class Rounding:
    """As by hand: to decimal places, or to significant figures."""

    count: int
    significant: bool = False

    def __call__(self, value: Fraction) -> Fraction:
        return Fraction(to_figures(value, self.count)) if self.significant else to_places(value, self.count)

    def written(self, value: Fraction) -> Math:
        """With the zeros that count."""
        size = to_figures(value, self.count).adjusted()
        if self.significant and not -5 <= size < max(self.count, FIGURES):
            return decimal(value, self.count)
        return fixed(self(value), max(self.count - 1 - size, 0) if self.significant else self.count)

    def __str__(self) -> str:
        return counted(self.count, "significant figure" if self.significant else "decimal place")


def aligned(values: Sequence[Fraction], *, in_full: bool = False) -> list[Math]:
    """A table's column, to one number of places: exact if it is short or wanted `in_full`, and else rounded."""
    largest = to_figures(max(map(abs, values))).adjusted()
    rounded = max(0, FIGURES - 1 - largest)
    needed = [places for places in map(places_of, values) if places is not None]
    if len(needed) == len(values) and (in_full or max(needed) <= rounded):
        return [fixed(value, max(needed)) for value in values]
    return [fixed(value, rounded) if -5 <= largest < 9 else decimal(value) for value in values]
