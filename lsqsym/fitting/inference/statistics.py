"""How well a model fits, as a whole."""

import math
from functools import cached_property
from operator import mul
from typing import Any

from lsqsym.algebra.identities import constant_combination
from lsqsym.codegen.comments import constraint_text
from lsqsym.errors import LsqError
from lsqsym.fitting.inference.diagnostics import Serial, first_chunk, serial_correlation
from lsqsym.fitting.inference.distributions import chi2_tail, f_tail
from lsqsym.fitting.inference.estimates import Estimates, defined
from lsqsym.fitting.inference.lack_of_fit import lack_of_fit
from lsqsym.fitting.inference.term_tests import term_tests
from lsqsym.fitting.passes import Totals, extent_of, totals_of
from lsqsym.fitting.restrictions import binding
from lsqsym.model.expansion import with_named_levels


def corrected_aic(aic: float, parameters: int, n: int) -> float | None:
    """Hurvich and Tsai's AICc. The variance is among the parameters. With too few rows to spare it is unbounded."""
    spare = n - parameters - 1
    return aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else None


class Statistics(Estimates):
    @cached_property
    def _from_rows(self) -> tuple[Totals | None, Serial]:
        """Undefined, like any other statistic, if the rows are gone or have changed."""
        try:
            rows = first_chunk(self)
        except LsqError:
            return self.seen.totals, Serial()
        return self.seen.totals or totals_of(self.model, rows), serial_correlation(self, rows)

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each variable's least and greatest value in the fitted rows."""
        extent = extent_of(first_chunk(self)) if self.seen.extent is None else self.seen.extent
        return {name: (low, -high) for name, (low, high) in zip(self.model.variables, extent.tolist(), strict=True)}

    @cached_property
    def lack_of_fit(self) -> dict[str, Any] | None:
        """With repeated inputs, the F test of the curve against their means."""
        try:
            return lack_of_fit(self)
        except LsqError:
            return None

    @cached_property
    def term_tests(self) -> list[dict[str, Any]]:
        """For each term but the constant, the F test of whether it is needed beside all the others."""
        return [*term_tests(self)]

    @cached_property
    def binding(self) -> list[str]:
        """The bounds that hold the fit back."""
        return [constraint_text(self.model, each, ">=") for each in binding(self.model, self.levels, self.solved)]

    @property
    def rho(self) -> float | None:
        """With AR(1) errors, the correlation of each row's error with the one before."""
        return self.solved.autoregression.rho if self.solved.autoregression else None

    @property
    def outliers(self) -> list[dict[str, Any]] | None:
        """Under a loss, up to 100 rows that lost weight, with the share that they kept. The least comes first."""
        return [{"row": row, "weight": kept} for row, kept in self.solved.loss.lowest] if self.solved.loss else None

    @property
    def chi2(self) -> float | None:
        """With error bars, that is S_r, unless the errors are correlated."""
        if not (self.absolute and self.dof) or self.solved.loss:
            return None
        return self.solved.deviation**2 * self.dof if self.solved.autoregression else self.s_r

    @property
    def totals(self) -> Totals | None:
        return self._from_rows[0]

    @property
    def serial(self) -> Serial:
        return self._from_rows[1]

    @property
    def autocorrelation(self) -> float | None:
        """Of each residual with the one before it."""
        return self.serial.autocorrelation

    @property
    def durbin_watson(self) -> float | None:
        """A lag of the left side pulls it towards 2, so it would hide what it is meant to show."""
        return None if self.model.lags_of_left else self.serial.durbin_watson

    @property
    def has_constant(self) -> bool:
        return bool(constant_combination(self.model.terms))

    @property
    def r2(self) -> float | None:
        """1 − S_r/S_t, about the mean, whether or not the model has a constant."""
        return defined(self.solved.r2)

    @cached_property
    def r2_uncentred(self) -> float | None:
        """1 − S_r/Σy², which R reports for a model without a constant."""
        return 1 - self.s_r / self._squares if self._squares else None

    @property
    def adjusted_r2(self) -> float | None:
        return None if self.r2 is None or not self.dof else 1 - (1 - self.r2) * (self.n - 1) / self.dof

    @property
    def adjusted_r2_uncentred(self) -> float | None:
        return None if self.r2_uncentred is None or not self.dof else 1 - (1 - self.r2_uncentred) * self.n / self.dof

    @property
    def has_f_test(self) -> bool:
        """The F test of the whole model takes the rows for independent."""
        return self.is_least_squares and not self.clusters

    @property
    def f_dof(self) -> tuple[int, int] | None:
        top = self.free - self.has_constant
        return (top, self.dof) if top > 0 and self.dof else None

    @cached_property
    def f(self) -> float | None:
        """Against the mean alone or, for a model without a constant, against zero."""
        r2, total = (self.r2, self.s_t) if self.has_constant else (self.r2_uncentred, self._squares)
        if self.f_dof is None or not self.has_f_test or r2 is None or (r2 < 0 and not self._holds_null):
            return None
        unexplained = self.s_r / total if self.s_r and total else 1 - r2
        return defined(max(r2, 0.0) / unexplained * self.f_dof[1] / self.f_dof[0]) if unexplained else None

    @property
    def f_p(self) -> float | None:
        return f_tail(self.f, *self.f_dof) if self.f is not None and self.f_dof and self._holds_null else None

    @property
    def _holds_null(self) -> bool:
        """Whether F compares nested models. Constraints may rule the simpler one out."""
        if self.searched:  # A search tries many models.
            return False
        constant = with_named_levels(self.model, constant_combination(self.model.terms))
        return not self.binding and not any(row[-1] or sum(map(mul, row, constant)) for row in self.model.constraints)

    @property
    def chi2_per_dof(self) -> float | None:
        return self.chi2 / self.dof if self.chi2 is not None and self.dof else None

    @property
    def chi2_p(self) -> float | None:
        return chi2_tail(self.chi2, self.dof) if self.chi2 is not None and self.dof else None

    @cached_property
    def log_likelihood(self) -> float | None:
        """With AR(1) errors it is the ordinary likelihood at the fit's ρ, since restricted ones cannot be compared."""
        if self.has_fitted_weights:  # A variance alone gives no likelihood, unless it is that of counts.
            return None if self.ridge else self.solved.poisson_likelihood
        totals = self.totals
        if self.ridge or self.solved.loss or totals is None:
            return None
        if self.absolute:
            misfit = self.chi2 or self.s_r
        elif self.residual_sd and self.dof:
            misfit = self.n * (1 + 2 * math.log(self.residual_sd) + math.log(self.dof / self.n))
        else:
            return None
        if self.solved.autoregression:
            misfit += self.solved.autoregression.log_determinant
        return defined((totals.log_weights - self.n * math.log(2 * math.pi) - misfit) / 2)

    @property
    def aic(self) -> float | None:
        return self._criterion(2)

    @property
    def aicc(self) -> float | None:
        """AIC, corrected for few rows. Where error bars give the variance, it needs no correction."""
        return self.aic if self.aic is None or self.absolute else corrected_aic(self.aic, self._parameters, self.n)

    @property
    def bic(self) -> float | None:
        return self._criterion(math.log(self.n))

    def _criterion(self, cost: float) -> float | None:
        return None if self.log_likelihood is None else cost * self._parameters - 2 * self.log_likelihood

    @property
    def _parameters(self) -> int:
        """As in R, an estimated variance counts as one more."""
        return self.free + (not self.absolute) + (self.rho is not None)

    @property
    def _squares(self) -> float | None:
        return None if self.totals is None else defined(self.totals.squares)
