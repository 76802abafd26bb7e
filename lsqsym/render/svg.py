"""A document's plots in SVG. They take their ink from the text around them, so they suit a dark page too."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby
from math import atan2, ceil, degrees, floor, isfinite, log10
from typing import NamedTuple

from lsqsym.lesson.document import Plot, Series
from lsqsym.lesson.maths import Math
from lsqsym.render.text_maths import Characters

_WIDTH, _HEIGHT, _MARGIN = 560, 330, 16
_DIGIT = 7.5  # The width of one, in a tick's label.
_BLUE, _GREY = "#3579c8", "#888888"


class _Scale(NamedTuple):
    """From values to pixels."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        # Halves, because the difference of two doubles can overflow.
        share = (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return round(self.start + share * (self.end - self.start), 1)


def svg(plot: Plot) -> str:
    """An element for a page."""
    points = [point for each in plot.series for point in zip(each.x, each.y, strict=True) if _is_finite(point)]
    xs, ys = _span([x for x, _ in points]), _span([y for _, y in points])
    if plot.axes:
        height, left = _HEIGHT, 40 + _DIGIT * max(map(len, _ticks(*ys).values()), default=0)
        across, up = _Scale(*xs, left, _WIDTH - _MARGIN), _Scale(*ys, height - 48, _MARGIN)
        parts = [*_axes(across, up, *plot.axes)]
    else:
        height = round(_WIDTH * (ys[1] - ys[0]) / (xs[1] - xs[0]))
        across, up, parts = _Scale(*xs, 0, _WIDTH), _Scale(*ys, height, 0), []
    parts += [_series(each, across, up) for each in sorted(plot.series, key=lambda each: each.kind == "points")]
    parts += [_text(across(x), up(y), _name(label), 'font-size="17"') for x, y, label in plot.labels]
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    style = 'fill="currentColor" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>', *parts, "</svg>"])


def _is_finite(point: Iterable[float]) -> bool:
    return all(map(isfinite, point))


def _span(values: Sequence[float]) -> tuple[float, float]:
    """With a little room at each end."""
    low, high = float(min(values, default=0)), float(max(values, default=0))
    room = high / 20 - low / 20
    if room <= max(1e-15 * abs(high), 1e-300):
        room = abs(high) / 20 if abs(high) > 1e-290 else 1
    return (low - room, high + room) if _is_finite((low - room, high + room)) else (low, high)


def _ticks(low: float, high: float) -> dict[float, str]:
    """A few round values, each with enough figures to tell it from the next."""
    if not (rough := high / 7 - low / 7):
        return {}
    power = floor(log10(rough))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= rough)
    figures = max(6, floor(log10(max(abs(low), abs(high)))) - power + 1)
    return {k * step: f"{k * step:.{figures}g}" for k in range(ceil(low / step), floor(high / step) + 1)}


def _axes(across: _Scale, up: _Scale, x_name: Math, y_name: Math) -> Iterator[str]:
    left, bottom, middle = across.start, up.start, 'text-anchor="middle"'
    path, ticks = f"M{left} {up.end}V{bottom}H{across.end}", _ticks(across.low, across.high)
    is_crowded = sum(len(label) + 2 for label in ticks.values()) * _DIGIT > across.end - left
    for value, label in [*ticks.items()][:: 2 if is_crowded else 1]:
        path += f"M{across(value)} {bottom}v5"
        yield _text(across(value), bottom + 15, label.replace("-", "−"), middle)
    for value, label in _ticks(up.low, up.high).items():
        path += f"M{left} {up(value)}h-5"
        yield _text(left - 8, up(value), label.replace("-", "−"), 'text-anchor="end"')
    yield f'<path d="{path}" fill="none" stroke="currentColor"/>'
    yield _text((left + across.end) / 2, bottom + 36, _name(x_name), middle)
    yield _text(-(bottom + up.end) / 2, 12, _name(y_name), f'{middle} transform="rotate(-90)"')


def _series(series: Series, across: _Scale, up: _Scale) -> str:
    runs = groupby(zip(series.x, series.y, strict=True), _is_finite)
    lines = [[(across(x), up(y)) for x, y in run] for is_finite, run in runs if is_finite]
    if series.kind == "points":  # A line of no length with round ends is the shortest way to write a dot.
        dots, size = "".join(f"M{x} {y}h0" for line in lines for x, y in line), 7 if len(series.x) < 100 else 3
        return f'<path d="{dots}" stroke="currentColor" stroke-width="{size}" stroke-linecap="round"/>'
    path = "".join("M" + " ".join(f"{x} {y}" for x, y in line) for line in lines)
    drawn = f'<path d="{path}" fill="none" stroke="{_GREY if series.kind == "guide" else _BLUE}" stroke-width="1.6"/>'
    if series.kind != "arrow":
        return drawn
    (x0, y0), (x1, y1) = lines[0]
    turn = f"translate({x1} {y1}) rotate({degrees(atan2(y1 - y0, x1 - x0)):.1f})"
    return f'{drawn}<path d="M0 0l-12 4v-8z" fill="{_BLUE}" transform="{turn}"/>'


def _name(node: Math) -> str:
    return Characters().line(node).replace("`", "")


def _text(x: float, y: float, words: str, attributes: str) -> str:
    # A notebook's MathJax would pair up dollar signs, but never across elements.
    words = escape(words).replace("$", "<tspan>$</tspan>")
    return f'<text x="{x:g}" y="{y:g}" dy="0.35em" {attributes}>{words}</text>'
