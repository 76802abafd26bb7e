"""The one driver of the checks: it runs code on each sample, asks for a verdict, and words a failure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from lsqsym.codegen.checking.samples import Rows, Sample, some_of
from lsqsym.codegen.targets import Array
from lsqsym.errors import LsqError

Found = TypeVar("Found")


class CheckError(LsqError):
    """Generated code disagrees with an independent answer."""


@dataclass(frozen=True)
class Example:
    """A sample with its answers, which a criterion gives for the tests of `--with tests`."""

    sample: str
    rows: Rows
    weights: Array | None
    answers: dict[str, tuple[Any, Any]]  # For a field of the result, its value and the error that is allowed.
    repeats: int = 1  # The answers are for so many copies of the rows.


@dataclass(frozen=True)
class Agreement:
    """The digits on which the code agrees with each solve. `lstsq` is None where it is not sound."""

    sample: str
    rows: int
    precise: float  # Digits that agree with the 150-digit solve.
    largest_error: float  # In a fitted value.
    lstsq: float | None = None
    binding: int = 0  # How many bounds bind.
    example: Example | None = None

    def __str__(self) -> str:
        second = "" if self.lstsq is None else f", {self.lstsq:.1f} with numpy.linalg.lstsq"
        held = f", {self.binding} of the bounds binding" if self.binding else ""
        return (
            f"{self.sample}, {self.rows:,} rows{held}: {self.precise:.1f} digits agree with a 150-digit solve{second}"
        )


class Verdict(NamedTuple):
    faults: list[str]  # Each is a clause of the message. With none, the code has passed.
    agreement: Agreement
    mend: str = ""  # What the user can do about a fault, if anything.


class Criterion(Protocol[Found]):
    """How one kind of code is run, and what it is held to."""

    def run(self, sample: Sample) -> Found:
        """Raises ValueError if the code refuses the rows."""

    def judge(self, sample: Sample, found: Found) -> Verdict: ...


def run_check(
    criterion: Criterion[Found], made_up: Iterable[Sample] = (), data: Rows | None = None, most_rows: int | None = None
) -> list[Agreement]:
    """Judges the code on up to `most_rows` of the user's data, or else on each made-up sample.

    Raises CheckError at the first sample on which it has a fault.
    """
    runs = _runs_on_made_up(criterion, made_up) if data is None else [_run_on_data(criterion, data, most_rows)]
    agreements = []
    for sample, found in runs:
        # Broken code can give any number, and NaN fails every comparison.
        with np.errstate(all="ignore"):
            faults, agreement, mend = criterion.judge(sample, found)
        if faults:
            where = f"{sample.name}, {sample.count:,} rows"
            raise CheckError(f"The generated code failed its check ({where}): {'; '.join(faults)}. {mend}".rstrip())
        agreements.append(agreement)
    return agreements


def _run_on_data(criterion: Criterion[Found], data: Rows, most_rows: int | None) -> tuple[Sample, Found]:
    """All the rows are run first, so that bad data is refused in the code's own words."""
    whole = Sample("your data", data)
    found = criterion.run(whole)
    thinned = some_of(whole, most_rows)
    if thinned is whole:
        return whole, found
    return thinned, criterion.run(thinned)


def _runs_on_made_up(criterion: Criterion[Found], samples: Iterable[Sample]) -> Iterator[tuple[Sample, Found]]:
    for sample in samples:
        yield _first_accepted(criterion, sample)


def _first_accepted(criterion: Criterion[Found], sample: Sample) -> tuple[Sample, Found]:
    """A sample may come with spare rows, for code that is right to refuse some."""
    spares = iter(sample.spares)
    while True:
        try:
            return sample, criterion.run(sample)
        except ValueError as refusal:
            rows = next(spares, None)
            if rows is None:
                raise CheckError(
                    f"The check failed on made-up rows: {refusal} If that is chance, use --check-on DATA."
                ) from None
            sample = replace(sample, rows=rows)
