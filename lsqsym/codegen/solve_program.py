"""The solve of a plan's normal equations, as straight-line statements."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from lsqsym.algebra.names import LONGEST_NAME, ascii_name, label
from lsqsym.codegen.plan import NamedSum, Plan
from lsqsym.codegen.recording import Recorded, Recorder
from lsqsym.codegen.shifting import Shift, shift_of, unshifted
from lsqsym.codegen.statements import Paragraph, Statement
from lsqsym.naming import Names
from lsqsym.runtime import core

MOST_UNROLLED = 6  # Terms. The statements grow as their cube, and past this nobody would read them.


class PivotRoot(sp.Function):  # type: ignore[misc]
    """The square root of a sum of squares that rounding may have made negative."""


@dataclass(frozen=True)
class Solved:
    """Some statements, and the fields of the runtime's Solution in their variables."""

    paragraphs: list[Paragraph]
    root: list[list[sp.Expr]]  # Its columns.
    s_r: sp.Expr
    s_t: sp.Expr


class SolveProgram:
    """It never sees the model's variables, so its names need not avoid theirs."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._names = Names()
        self.columns = [self._new("one" if each == 1 else label(each)) for each in plan.columns[: plan.size + 1]]
        self.sums = {place: self._new("n" if each.name == "sum_1" else each.name) for place, each in self._used_sums()}
        self.origin = [self._new(factor.origin_name) for factor in plan.factors]
        self.multipliers = [self._new(ascii_name(name)) for name in plan.model.coefficients]

    def _new(self, wanted: str) -> sp.Symbol:
        return sp.Symbol(self._names.new(wanted))

    def _used_sums(self) -> list[tuple[int, NamedSum]]:
        """Without a constant, the plan's column of ones is not summed."""
        return [(place, each) for place, each in enumerate(self.plan.sums) if each.right <= self.plan.size]

    @cached_property
    def gram(self) -> sp.Matrix:
        """The sum at each place of the normal equations, with the response last."""
        width = self.plan.size + 1
        return sp.Matrix([[self.sums[place] for place in row[:width]] for row in self.plan.filled_layout[:width]])

    @property
    def norms(self) -> list[sp.Expr]:
        return [sp.sqrt(each) for each in self.gram.diagonal()]

    @cached_property
    def solved(self) -> Solved:
        """One or two coefficients have the lesson's closed form."""
        if self.plan.size == 1:
            return self._one_term()
        if self.plan.size == 2:
            return self._line() if self.plan.has_constant else self._two_terms()
        return self._eliminated()

    def _eliminated(self) -> Solved:
        size = self.plan.size
        recorder = Recorder()

        def matrix(letter: str) -> Recorded:
            def name(place: tuple[int, int]) -> sp.Symbol:
                indices = "".join("y" if k == size else str(k) for k in place)
                return self._new("s_r" if indices == "yy" else letter + indices)

            return Recorded(recorder, name)

        remainders, multiples, root = matrix("s"), matrix("m"), matrix("v")
        multipliers = Recorded(recorder, self.multipliers.__getitem__, names_copies=True)
        recorder.run(core.eliminate, size, self.gram, remainders, multiples)
        s_r = remainders[size, size]
        recorder.run(core.substitute_back, size, multiples, multipliers)
        recorder.run(core.invert, size, multiples, [PivotRoot(remainders[k, k]) for k in range(size)], root)
        columns = [[root.get((j, k), sp.S.Zero) for j in range(size)] for k in range(size)]
        if not self.plan.has_constant:
            return Solved(recorder.paragraphs, columns, s_r, self.gram[size, size])
        one, s_t = self.plan.one, self._new("s_t")
        mean = self._new(f"mean_{self.columns[size]}")
        statements = [
            Statement(mean, self.gram[size, one] / self.gram[one, one]),
            Statement(s_t, self.gram[size, size] - mean * self.gram[size, one]),
        ]
        total = Paragraph("S_t is the sum of the squares about the mean.", statements)
        return Solved([*recorder.paragraphs, total], columns, s_r, s_t)

    def _one_term(self) -> Solved:
        (sum_x2, sum_xy), (_, sum_y2) = self.gram.tolist()
        (b,), s_r = self.multipliers, self._new("s_r")
        statements = [Statement(b, sum_xy / sum_x2), Statement(s_r, sum_y2 - b * sum_xy)]
        s_t = s_r if self.plan.has_constant else sum_y2
        return Solved([Paragraph("", statements)], [[1 / sp.sqrt(sum_x2)]], s_r, s_t)

    def _line(self) -> Solved:
        """A constant and one term, by sums about the means."""
        one, other = self.plan.one, 1 - self.plan.one
        (n, sum_x, sum_y), (_, sum_x2, sum_xy), (_, _, sum_y2) = self.gram[[one, other, 2], [one, other, 2]].tolist()
        a, b = self.multipliers[one], self.multipliers[other]
        x, y = label(self.plan.columns[other]), label(self.plan.columns[2])
        if len(f"s_{x}_{x}") > LONGEST_NAME:
            x = "term"
        if len(f"s_{y}_{y}") > LONGEST_NAME:
            y = "response"
        joint = "" if len(x) == len(y) == 1 else "_"
        mean_x, mean_y = self._new(f"mean_{x}"), self._new(f"mean_{y}")
        s_xx, s_xy, s_yy = (self._new(f"s_{left}{joint}{right}") for left, right in ((x, x), (x, y), (y, y)))
        s_r, v00, v01, v11 = map(self._new, ("s_r", "v00", "v01", "v11"))
        about_means = [
            Statement(mean_x, sum_x / n),
            Statement(mean_y, sum_y / n),
            Statement(s_xx, sum_x2 - mean_x * sum_x),
            Statement(s_xy, sum_xy - mean_x * sum_y),
            Statement(s_yy, sum_y2 - mean_y * sum_y),
        ]
        solution = [Statement(b, s_xy / s_xx), Statement(a, mean_y - b * mean_x), Statement(s_r, s_yy - b * s_xy)]
        root = [Statement(v00, 1 / sp.sqrt(n)), Statement(v11, 1 / PivotRoot(s_xx)), Statement(v01, -mean_x * v11)]
        paragraphs = [
            Paragraph(f"Eliminating {a} leaves the sums of products about the means.", about_means),
            Paragraph("The fit passes through the means.", solution),
            Paragraph(core.invert.__doc__ or "", root),
        ]
        columns = [[v00, sp.S.Zero], [v01, v11]]
        return Solved(paragraphs, [[column[one], column[other]] for column in columns], s_r, s_yy)

    def _two_terms(self) -> Solved:
        """b by Cramer's rule, and then a from the first equation.

        With Cramer's rule for both, their errors would not cancel in the residuals.
        """
        (sum_x2, sum_xz, sum_xy), (_, _, sum_zy), (_, _, sum_y2) = self.gram.tolist()
        a, b = self.multipliers
        determinant, s_r, v00, v01, v11 = map(self._new, ("determinant", "s_r", "v00", "v01", "v11"))
        numerator = self._new("numerator")
        solution = [
            Statement(determinant, self.gram[:2, :2].det()),
            Statement(numerator, self.gram[:2, [0, 2]].det()),
            Statement(b, numerator / determinant),
            Statement(a, (sum_xy - b * sum_xz) / sum_x2),
            Statement(s_r, sum_y2 - a * sum_xy - b * sum_zy),
        ]
        root = [
            Statement(v00, 1 / sp.sqrt(sum_x2)),
            Statement(v11, PivotRoot(sum_x2 / determinant)),
            Statement(v01, -sum_xz / sum_x2 * v11),
        ]
        paragraphs = [
            Paragraph(f"Cramer's rule gives {b}, and then the first equation gives {a}.", solution),
            Paragraph(core.invert.__doc__ or "", root),
        ]
        return Solved(paragraphs, [[v00, sp.S.Zero], [v01, v11]], s_r, sum_y2)

    @cached_property
    def shift(self) -> Shift:
        return shift_of(self.plan, self.origin, self._names)

    @property
    def coefficients(self) -> list[sp.Expr]:
        return unshifted(self.plan, self.shift, self.multipliers)

    @property
    def expanded_root(self) -> list[list[sp.Expr]]:
        """A row for each coefficient. Its norm is the standard error for residuals of deviation 1."""
        # The response's origin moves the fit, but not its uncertainty.
        of_terms = [value.xreplace({self.origin[-1]: 0}) for value in self.coefficients]
        columns = [dict(zip(self.multipliers, column, strict=True)) for column in self.solved.root]
        return [[value.xreplace(column) for column in columns] for value in of_terms]
