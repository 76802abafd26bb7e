"""What a fit found."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.algebra import ExactFit
from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array
from lsqsym.display import Text, Typeset, plot, shown_by, summary
from lsqsym.fitting.answers.measurements import Measurement
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.answers.solutions import Solution, interval_of, points_lacking_one, solution_of
from lsqsym.fitting.equation import equation_of, piecewise_equation, renamed
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.inference.diagnostics import by_row, leave_one_out
from lsqsym.fitting.inference.distributions import DEFAULT_LEVEL
from lsqsym.fitting.inference.estimates import defined
from lsqsym.fitting.inference.notes import notes_on, on_chance
from lsqsym.fitting.inference.sandwich import sandwich
from lsqsym.fitting.inference.searched import SearchStatistics
from lsqsym.fitting.passes import Held, Reread
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.spec import Sigma, read_errors
from lsqsym.writing import write_files

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_KEYS = """
    coefficients standard_errors covariance n dropped dof s_r s_t r2 digits equation equation_names errors t p level
    confidence_intervals residual_sd r2_uncentred adjusted_r2 adjusted_r2_uncentred f f_dof f_p log_likelihood aic aicc
    bic chi2_per_dof chi2_p autocorrelation durbin_watson lack_of_fit term_tests levels knots binding rho outliers
    skipped means clusters time_axes notes
"""


def plain(value: Any) -> Any:
    """As JSON has it, with null for what is not finite."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [*map(plain, value.tolist() if isinstance(value, np.ndarray) else value)]
    return defined(value) if isinstance(value, float) else value


def fraction_text(value: Fraction) -> str:
    """Such as 603/43, at any length: str() refuses an integer of more than 4,300 digits."""
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")


class Result(SearchStatistics, Typeset):
    """The attributes match the keys of `to_dict` and of `fit --json`. What the data leaves undefined is None."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        solved: Solved,
        curve: Curve,
        chunks: Held | Reread | None,
        seen: Seen,
        fractions: ExactFit | None = None,
    ) -> Self:
        """What was found, with all that the problem asks of it."""
        spec = problem.spec
        fit = cls(
            problem.model,
            solved,
            curve,
            chunks,
            seen,
            fractions,
            weighting=problem.weighting,
            ridge=problem.ridge,
            where=spec.where,
            level=spec.level or DEFAULT_LEVEL,
            formulas=problem.formulas,
            search=spec.search,
        )
        return replace(fit, sandwich=sandwich(fit, spec.errors, spec.error_column)) if spec.robust else fit

    def stating(self, *, errors: str) -> Self:
        """The same fit with these standard errors."""
        kind, column = read_errors(errors)
        return replace(self, sandwich=None if kind == "classical" else sandwich(self, kind, column))

    def __getstate__(self) -> dict[str, Any]:
        """What the report needs of the rows is worked out first, since they may be out of the receiver's reach."""
        state = vars(self) | {"_from_rows": self._from_rows, "lack_of_fit": self.lack_of_fit}
        for name in ("_descent", "_profile"):  # They hold functions, and are soon made again.
            state.pop(name, None)
        if isinstance(self.chunks, Reread) and not self.chunks.is_of_files:
            state["chunks"] = None
        return state

    @cached_property
    def equation(self) -> str:
        if self.model.has_categories_or_splines:
            return piecewise_equation(self)
        return equation_of(self.model, self.curve, [*self.coefficients.values()], self.points)

    @property
    def equation_names(self) -> dict[str, str]:
        """What the equation calls a column, or a left side, that is not a Python name."""
        return renamed(self.model)

    @cached_property
    def fitted(self) -> Array:
        """Like `residuals` and `leverage`, one for each row as it was given, with NaN for a row that was left out."""
        return np.asarray(by_row(self, "fitted")[0])

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(by_row(self, "residuals")[0])

    @cached_property
    def leverage(self) -> Array:
        return np.asarray(by_row(self, "leverage")[0])

    @cached_property
    def studentised_residuals(self) -> Array:
        """Each residual over its standard error, with the deviation taken from the other rows."""
        return np.asarray(by_row(self, "studentised_residuals")[0])

    @cached_property
    def cooks_distance(self) -> Array:
        return np.asarray(by_row(self, "cooks_distance")[0])

    @cached_property
    def robust_weights(self) -> Array:
        """The share of its weight that a loss has left each row."""
        return np.asarray(by_row(self, "robust_weights")[0])

    @cached_property
    def loo_rmse(self) -> float | None:
        """The root mean square error of predicting each row from all the others."""
        return leave_one_out(self)

    def predict(self, new: Any) -> Array:
        """The left side's value for each row of a table, or each value of the only input. NaN where one is missing."""
        return Points(self, new).fitted()

    def interval(
        self,
        new: Any,
        kind: str = "prediction",
        level: float | None = None,
        *,
        weights: str | ArrayLike | None = None,
        sigma: Sigma | None = None,
    ) -> tuple[Array, Array]:
        """Lower and upper bounds on a new measurement ("prediction") or on the curve ("confidence").

        A new measurement's weight or error bar is the one given, or else comes from the fit's own formula.
        """
        points = Points(self, new)
        return interval_of(points, Measurement.of(points, kind, weights, sigma), level)

    def solve(
        self,
        new: Any,
        kind: str = "prediction",
        level: float | None = None,
        replicates: ArrayLike = 1,
        *,
        variable: str | None = None,
        weights: str | ArrayLike | None = None,
        sigma: Sigma | None = None,
    ) -> Solution:
        """The value, and lower and upper bounds, of the one variable that `new` lacks, on either side of the equation.

        A "prediction" interval allows for the noise of a reading that is the mean of so many `replicates`. A row with
        no solution, or with several, has NaN. A warning says so, and the answer's `status` says it of each row.
        `variable` names the one to solve for, where `new` has a column of it too.
        """
        points, unknown = points_lacking_one(self, new, variable)
        solution = solution_of(points, unknown, Measurement.of(points, kind, weights, sigma, replicates), level)
        for trouble in (*points.table.account.notes, *solution.troubles(unknown)):
            warnings.warn(trouble, stacklevel=2)
        return solution

    def derivative(self, new: Any, by: str | None = None, order: int = 1) -> Array:
        """Of the left side's value. A date counts in the fit's time unit."""
        return Points(self, new).derivative(by, order)

    @property
    def search_notes(self) -> Sequence[str]:
        return (*on_chance(self), *self.solved.notes)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        return notes_on(self)

    def summary(self) -> Text:
        """The report, as text. A notebook shows it typeset."""
        return Text(shown_by(summary, self), self)

    def table(self) -> "pl.DataFrame":
        """A row for each coefficient, searched parameter and derived quantity."""
        import polars as pl

        rows = [
            (
                name,
                self.terms.get(name),
                *self.estimate(name),
                *(self.bounds(name) or (None, None)),
                self.t.get(name),
                self.p.get(name),
            )
            for name in (*self.names, *self.formulas)
        ]
        numbers = dict.fromkeys(("value", "standard_error", "lower", "upper", "t", "p"), pl.Float64)
        return pl.DataFrame(rows, {"name": pl.String, "term": pl.String, **numbers}, orient="row")

    def plot(self, ax: "Axes | None" = None, *, log: str | None = None) -> "Axes":
        """Draw the points, the curve and its bands, on new axes of pyplot if none are given.

        `log` is "x", "y", "xy" or "none". By default an axis is logarithmic where that spreads the points better.
        """
        return cast("Axes", shown_by(plot, self, ax, log))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file for `lsqsym.read_fit`."""
        from lsqsym.fitting.saved.saving import fit_text

        write_files({Path(path).expanduser(): fit_text(self)})

    def to_dict(self) -> dict[str, Any]:
        found = {key: getattr(self, key) for key in _KEYS.split()}
        found["time_axes"] = {name: axis.describe() for name, axis in self.time_axes.items()}
        if self.exact is not None:
            found["exact"] = {name: fraction_text(value) for name, value in self.exact.items()}
        return dict(plain(found | ({"derived": self.derived} if self.formulas else {})))

    def __repr__(self) -> str:
        return f"<lsqsym fit of {self.n} rows: {self.equation}>"
