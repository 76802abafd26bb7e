"""Numbers as mathematics: exact where that is readable, and never rounded without a mark."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from lsqsym.lesson.maths import Chain, Math, Number, Ratio, added, negated, raised
from lsqsym.wording import counted

FIGURES = 6
_MOST_DIGITS = 30
_SPARE_FIGURES = 4  # A decimal that ends within so many more is written whole.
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
    if is_exact and Fraction(to_figures(value, figures)) == value:
        return Chain((*parts, ("=", decimal(value, figures))))
    in_full = fraction(value) if is_exact else None
    if in_full:
        parts.append(("=", in_full))
    if not in_full or value.denominator > 1:
        parts.append(("≈", decimal(value, figures)))
    return Chain(tuple(parts))


@dataclass(frozen=True)
class Style:
    """How one calculation writes all of its numbers: as fractions, or as decimals that may be rounded."""

    in_fractions: bool
    figures: int = FIGURES

    def is_exact(self, *values: Fraction) -> bool:
        return self.in_fractions or all(_is_short_decimal(value, self.figures) for value in values)

    def sign(self, *values: Fraction) -> str:
        return "=" if self.is_exact(*values) else "≈"

    def written(self, value: Fraction) -> Math:
        if self.in_fractions and (whole := fraction(value)):
            return whole
        return decimal(value, self.figures + _SPARE_FIGURES if self.is_exact(value) else self.figures)


DECIMALS = Style(in_fractions=False)


def style_for(values: Iterable[Fraction], given: Iterable[Fraction] = (), figures: int = FIGURES) -> Style:
    """Fractions, if decimals would need rounding, every fraction is small, and no number was `given` as a decimal."""
    values = [*values]
    if all(_is_short_decimal(value, figures) for value in values):
        return Style(False, figures)
    given = [*given]
    has_decimals = any(each.denominator > 1 for each in given) and all(
        _is_short_decimal(each, figures) for each in given
    )
    return Style(all(map(_is_small_fraction, values)) and not has_decimals, figures)


def _is_short_decimal(value: Fraction, figures: int) -> bool:
    return Fraction(to_figures(value, figures + _SPARE_FIGURES)) == value


def _is_small_fraction(value: Fraction) -> bool:
    """Whether a student would carry it by hand."""
    top, bottom = abs(value.numerator), value.denominator
    return bottom == 1 or (bottom < 1000 and top < 10**5) or (bottom < 10**4 and top < 10)


def shown(value: Fraction, figures: int = FIGURES) -> tuple[Math, bool]:
    """A number that stands by itself, and whether it is exact."""
    style = style_for([value], figures=figures)
    return style.written(value), style.is_exact(value)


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
