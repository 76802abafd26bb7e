"""What a fit found."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.algebra import ExactFit
from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.fitting import diagnostics
from lsqsym.fitting.distributions import DEFAULT_LEVEL
from lsqsym.fitting.equation import equation_of, renamed
from lsqsym.fitting.estimates import defined
from lsqsym.fitting.passes import Held, Reread, Totals
from lsqsym.fitting.predictions import Points
from lsqsym.fitting.problem import Array, Problem
from lsqsym.fitting.spec import read_errors
from lsqsym.fitting.statistics import Statistics
from lsqsym.model import Model
from lsqsym.tables import Account, TimeAxis

_KEYS = (
    *("coefficients", "standard_errors", "covariance", "n", "dropped", "dof", "s_r", "s_t", "r2", "digits", "equation"),
    *("equation_names", "errors", "t", "p", "level", "confidence_intervals", "residual_sd", "r2_uncentred"),
    *("adjusted_r2", "adjusted_r2_uncentred", "f", "f_dof", "f_p", "log_likelihood", "aic", "bic"),
    *("chi2_per_dof", "chi2_p", "autocorrelation", "durbin_watson", "skipped", "time_axes", "notes"),
)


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


class Result(Statistics, Typeset):
    """The attributes match the keys of `to_dict` and of `fit --json`. What the data leaves undefined is None."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        model: Model,
        solved: Any,
        chunks: Held | Reread | None,
        dropped: int,
        account: Account,
        time_axes: dict[str, TimeAxis],
        points: Array,
        totals: Totals | None = None,
        fractions: ExactFit | None = None,
    ) -> Self:
        """What was found, with all that the problem asks of it."""
        spec = problem.spec
        fit = cls(
            *(model, solved, chunks, dropped, time_axes, points, totals, fractions),
            absolute=problem.absolute,
            ridge=problem.ridge,
            searched=spec.searched,
            weighting=problem.weighting_name,
            account=account,
            level=spec.level or DEFAULT_LEVEL,
            formulas=problem.formulas,
        )
        return fit.stating(errors=spec.errors) if spec.robust else fit

    def stating(self, *, errors: str) -> Self:
        """The same fit with these standard errors."""
        kind = read_errors(errors)
        return replace(self, sandwich=None if kind == "classical" else diagnostics.sandwich(self, kind))

    def __getstate__(self) -> dict[str, Any]:
        """What the report needs of the rows is settled first, since they may be out of the receiver's reach."""
        state = vars(self) | {"_from_rows": self._from_rows}
        if isinstance(self.chunks, Reread) and not self.chunks.is_of_files:
            state["chunks"] = None
        return state

    @cached_property
    def equation(self) -> str:
        return equation_of(self.model, self.solved, list(self.points))

    @property
    def equation_names(self) -> dict[str, str]:
        """What the equation calls a column, or a left side, that is not a Python name."""
        return renamed(self.model)

    @cached_property
    def fitted(self) -> Array:
        """Like `residuals` and `leverage`, one for each row as it was given, with NaN for a row that was left out."""
        return np.asarray(diagnostics.by_row(self, "fitted")[0])

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(diagnostics.by_row(self, "residuals")[0])

    @cached_property
    def leverage(self) -> Array:
        return np.asarray(diagnostics.by_row(self, "leverage")[0])

    @cached_property
    def loo_rmse(self) -> float | None:
        """The root mean square error of predicting each row from all the others."""
        return diagnostics.leave_one_out(self)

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
        sigma: str | ArrayLike | None = None,
    ) -> tuple[Array, Array]:
        """Lower and upper bounds on a new measurement ("prediction") or on the curve ("confidence").

        A new measurement's weight or error bar is the one given, or else in the fit's own column; a weight may be 1.
        """
        if kind not in ("prediction", "confidence"):
            raise LsqError(f'The kind of interval is "prediction" or "confidence", not {kind!r}.')
        points = Points(self, new)
        noise = points.noise(weights, sigma) if kind == "prediction" else 0.0
        if noise is None:
            raise LsqError('A prediction interval needs the new error bars: give sigma=, or use kind="confidence".')
        return points.interval(noise, level)

    def derivative(self, new: Any, by: str | None = None, order: int = 1) -> Array:
        """Of the left side's value. A date counts in the fit's time unit."""
        return Points(self, new).derivative(by, order)

    @property
    def search_notes(self) -> Sequence[str]:
        return self.solved.notes if self.searched else ()

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        notes = [*self.account.notes, *self.search_notes, *(self.solved.remarks if self.searched else ())]
        if self.ridge:
            notes.append(
                "A ridge penalty biases the coefficients, so standard errors, tests, intervals, degrees of freedom "
                "and information criteria are undefined."
            )
        elif not self.dof and not self.absolute:
            notes.append("There are no more rows than coefficients, so nothing is left to estimate errors from.")
        if self.serial.strong:
            judged = f", judged from the first {self.serial.rows:,} rows" if self.serial.rows < self.n else ""
            allowed = self.ridge or str(self.errors).startswith("hac")
            notes.append(
                f"The residuals are strongly autocorrelated ({self.autocorrelation:.2f} from each row to the next"
                f"{judged}). The model may lack a term"
                + ("." if allowed else ", and the standard errors are likely too small: try --errors hac.")
            )
        elif 0 < self.serial.rows < self.n:
            notes.append(f"Autocorrelation is judged from the first {self.serial.rows:,} rows.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        found = {key: getattr(self, key) for key in _KEYS}
        found["time_axes"] = {name: axis.describe() for name, axis in self.time_axes.items()}
        if self.exact is not None:
            found["exact"] = {name: fraction_text(value) for name, value in self.exact.items()}
        return dict(plain(found | ({"derived": self.derived} if self.formulas else {})))

    def __repr__(self) -> str:
        return f"<lsqsym fit of {self.n} rows: {self.equation}>"
