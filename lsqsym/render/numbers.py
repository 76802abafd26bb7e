"""Numbers in a report."""

import math

UNDEFINED = "undefined"


def number(value: float | None, figures: int = 6, *, beside: float | None = None) -> str:
    """With more figures where they are needed to show a difference as small as `beside`."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value and beside and math.isfinite(beside):
        figures = min(max(figures, math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(beside))) + 2), 16)
    return f"{value:.{figures}g}"


def bound(value: float | None, figures: int = 6, *, beside: float | None = None) -> str:
    """An end of an interval."""
    return "unbounded" if value is not None and math.isinf(value) else number(value, figures, beside=beside)


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def share(value: float | None) -> str:
    """With enough figures to tell it from 1."""
    return number(value, beside=None if value is None else 1 - value)


def p_value(p: float | None) -> str:
    return "<1e-300" if p is not None and p < 1e-300 else number(p, 3)
