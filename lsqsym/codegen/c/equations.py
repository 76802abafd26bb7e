"""Several equations, as the tables of a C header."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

import sympy as sp

from lsqsym.codegen.c.printing import FittingPrinter
from lsqsym.codegen.systems.plan import EquationSet, SystemPlan, row_entries


class SystemPrinter(FittingPrinter):
    reserved: ClassVar = FittingPrinter.reserved | {"equation", "fitted", "states", "weights"}


class SystemTables:
    """A table's rows are the fields of a struct in templates/c/designs.h.jinja."""

    def __init__(self, plan: SystemPlan, code: SystemPrinter) -> None:
        self.plan = plan
        self._code = code
        # Sets with equal terms are neighbours, so that each finds its matrix factored by the one before.
        self._sets = [each for group in plan.alike for each in group]
        self.largest = max(each.size for each in plan.sets)
        self.varies = any(each.size < self.largest for each in plan.sets)
        self.is_linked = len(plan.sets) < len(plan.model.equations)
        self.has_scales = any(scale != 1 for each in plan.sets for scale in _scales(each))
        entries = {entry for each in plan.sets for design in each.designs for entry in design.values()}
        self.has_multiples = self.is_linked or entries != {1}

    @cached_property
    def sets(self) -> list[list[object]]:
        leaders = [group[0] for group in self.plan.alike]
        rows: list[list[object]] = []
        for each in self._sets:
            scales = [_braced(map(self._code.number, _scales(each)))] if self.has_scales else []
            rows.append([each.size, int(each not in leaders), _braced(each.places), *scales])
        return rows

    @cached_property
    def designs(self) -> list[list[object]]:
        rows: dict[int, list[object]] = {}
        for number, each in enumerate(self._sets):
            for equation, design in zip(each.equations, _scaled_designs(each), strict=True):
                columns, multiples = row_entries(design)
                rows[equation] = [number, _braced(columns)]
                if self.has_multiples:
                    rows[equation].append(_braced(map(self._wide, multiples)))
        return [rows[equation] for equation in sorted(rows)]

    @cached_property
    def readings(self) -> list[list[object]]:
        rows: list[list[object]] = []
        for each in self._sets:
            for (place, coefficient), multiple in sorted(each.readings.todok().items()):
                member, column = divmod(place, self.plan.width)
                rows.append([coefficient, each.equations[member], column, self._wide(multiple)])
        return rows

    def _wide(self, number: sp.Rational) -> str:
        return _braced(self._code.parts(number))


def _scales(chosen: EquationSet) -> list[sp.Rational]:
    """The largest number that each term is a multiple of, in any equation."""
    side_by_side = sp.SparseMatrix.hstack(*chosen.designs)
    return [max(map(abs, side_by_side.row(k).values())) for k in range(chosen.size)]


def _scaled_designs(chosen: EquationSet) -> list[sp.SparseMatrix]:
    """No multiple is then above 1, so the system's sums are in range if the state's are."""
    dividing = sp.SparseMatrix.diag(*(1 / scale for scale in _scales(chosen)), 1)
    return [dividing * design for design in chosen.designs]


def _braced(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, items))}}}"
