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
