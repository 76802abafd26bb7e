"""Linear observation equations in fractions. Each has few of the unknowns, so all the matrices are sparse."""

from collections.abc import Sequence
from fractions import Fraction

from lsqsym.runtime.active_set import Entries


def solve_in_fractions(
    rows: Sequence[Entries], weights: Sequence[Fraction], equalities: Sequence[Entries], size: int
) -> list[Fraction]:
    """A row or an equality has its multipliers by their places, and its value in the place `size`."""
    normal: dict[int, dict[int, Fraction]] = {j: {} for j in range(size)}
    for row, weight in zip(rows, weights, strict=True):
        for j in row.keys() - {size}:
            _add(normal[j], row, weight * row[j])
    # Each equality has a Lagrange multiplier, whose place comes after that of the values.
    for place, equality in enumerate(equalities, size + 1):
        normal[place] = {k: Fraction(number) for k, number in equality.items()}
        for j in equality.keys() - {size}:
            normal[j][place] = Fraction(equality[j])

    solution = {size: Fraction(-1)}
    for pivot, row in reversed(_eliminated([*normal.values()], size)):
        known = sum(number * solution[k] for k, number in row.items() if k != pivot)
        solution[pivot] = -known / row[pivot]
    return [solution[j] for j in range(size)]


def _eliminated(rows: list[dict[int, Fraction]], values: int) -> list[tuple[int, dict[int, Fraction]]]:
    """Each pivot's place and its row. Taking the shortest row first keeps the others short."""
    done = []
    remaining = dict(enumerate(rows))
    while remaining:
        place = min(remaining, key=lambda k: len(remaining[k]))
        row = remaining.pop(place)
        pivot = place if place < values and place in row else min(row.keys() - {values})
        for other in remaining.values():
            if pivot in other:
                _add(other, row, -other[pivot] / row[pivot])
        done.append((pivot, row))
    return done


def _add(total: dict[int, Fraction], row: Entries, multiple: Fraction) -> None:
    """In place, and keeping no zeros."""
    for k, number in row.items():
        total[k] = total.get(k, 0) + multiple * number
        if not total[k]:
            del total[k]
