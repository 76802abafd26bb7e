"""A grid or an interval stands in for data, and may hold constants that the model does not."""

from dataclasses import dataclass

from lsqsym.fitting import FitSpec
from lsqsym.model.declarations import words_in


@dataclass(frozen=True, eq=False)
class SpecOnRanges(FitSpec):
    ranges: tuple[str, ...] = ()  # Such as "x=1:n".

    @property
    def names_in_formulas(self) -> tuple[str, ...]:
        return (*super().names_in_formulas, *words_in(self.ranges))
