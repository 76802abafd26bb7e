"""Plots in characters."""

from itertools import pairwise
from math import hypot, isfinite

from lsqsym.lesson.document import Plot
from lsqsym.render.text_maths import Characters

_ROWS = 15
_BRAILLE = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # A cell's dots, four down and two across.


def draw(plot: Plot, width: int, characters: Characters) -> list[str]:
    points = [(x, y) for each in plot.series for x, y in zip(each.x, each.y, strict=True) if isfinite(y)]
    (left, right), (low, high) = ((min(values), max(values)) for values in zip(*points, strict=True))
    ticks = {0: _tick(high, low), _ROWS - 1: _tick(low, high)}
    margin = max(map(len, ticks.values())) + 1
    columns = min(width, 72) - margin - 1
    rows = _ROWS if plot.axes else max(4, round(columns * (high - low) / (right - left) / 2))

    def place(x: float, y: float) -> tuple[float, float]:
        """Down and across, in dots."""
        return (high - y) / (high - low or 1) * (4 * rows - 1), (x - left) / (right - left or 1) * (2 * columns - 1)

    dots = [[0] * columns for _ in range(rows)]
    marks = [(x, y, characters.line(label)) for x, y, label in plot.labels]
    for series in plot.series:
        path = list(zip(series.x, series.y, strict=True))
        if series.kind == "points":
            marks += [(x, y, characters.plain("●")) for x, y in path]
            continue
        for start, end in pairwise(place(*point) for point in path):
            length = hypot(end[0] - start[0], end[1] - start[1])
            steps = int(length) + 1 if isfinite(length) else -1
            for step in range(0, steps + 1, 3 if series.kind == "guide" else 1):
                down, across = (round(a + (b - a) * step / steps) for a, b in zip(start, end, strict=True))
                dots[down // 4][across // 2] |= _BRAILLE[down % 4][across % 2]
    cells = [[(chr(0x2800 + bits) if characters.unicode else ".") if bits else " " for bits in row] for row in dots]
    for x, y, text in marks:
        down, across = map(round, place(x, y))
        cells[down // 4][across // 2 : across // 2 + len(text)] = text
    body = ["".join(row) for row in cells]
    if plot.axes is None:
        return body
    x_name, y_name = map(characters.line, plot.axes)
    first, last = _tick(left, right), _tick(right, left)
    sides = [
        ticks.get(row, "").rjust(margin - 1) + characters.plain(" ┤" if row in ticks else " │") for row in range(rows)
    ]
    return [
        " " * margin + y_name,
        *(side + row for side, row in zip(sides, body, strict=True)),
        " " * margin + characters.plain("└" + "─" * columns),
        " " * (margin + 1) + first + x_name.center(columns - len(first) - len(last)) + last,
    ]


def _tick(value: float, other_end: float) -> str:
    """With enough figures to tell the two ends of an axis apart."""
    figures = next((count for count in range(4, 17) if f"{value:.{count - 1}g}" != f"{other_end:.{count - 1}g}"), 4)
    return f"{value:.{figures}g}"
