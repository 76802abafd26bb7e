"""The lines below a header that were not read as rows, and why."""

from dataclasses import dataclass, field

from lsqsym.tables.faults import DataError, Mend, Spot

HIDDEN = "hidden"  # Such rows are fitted, and only pointed out.
UNPICKED = "where"  # Such rows keep their places, as incomplete ones do.
NO_LAG = "lag"  # And so do these.
_REASONS = {
    "units": "units or formats",
    "comment": "a comment",
    "header": "a repeat of the header",
    "summary": "a summary of other rows",
    "note": "a closing note",
    "skip": "named by --skip",
    "blank": "blank",
}


@dataclass
class SkippedLines:
    entries: dict[str, tuple[int, str]] = field(default_factory=dict)  # By reason, how many and where the first is.
    remarks: tuple[str, ...] = ()  # On how the rows were taken to follow one another.

    def add(self, reason: str, place: str, count: int = 1) -> None:
        before, first = self.entries.get(reason, (0, place))
        self.entries[reason] = before + count, first

    def __add__(self, other: "SkippedLines") -> "SkippedLines":
        total = SkippedLines(dict(self.entries), (*self.remarks, *other.remarks))
        for reason, (count, place) in other.entries.items():
            total.add(reason, place, count)
        return total

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: self.entries[reason][0] for reason in (*_REASONS, UNPICKED, NO_LAG) if reason in self.entries}

    @property
    def unpicked(self) -> int:
        return self.entries.get(UNPICKED, (0,))[0]

    @property
    def without_lag(self) -> int:
        return self.entries.get(NO_LAG, (0,))[0]

    @property
    def set_aside(self) -> int:
        """The rows that are left out for another reason than a missing value of their own."""
        return self.unpicked + self.without_lag

    @property
    def notes(self) -> tuple[str, ...]:
        """Blank lines alone are not worth one."""
        parts = [self._lines(reason, f"as {_REASONS[reason]}") for reason in self.skipped if reason in _REASONS]
        notes = [f"Lines skipped: {'; '.join(parts)}."] if self.skipped.keys() - {"blank", UNPICKED, NO_LAG} else []
        if HIDDEN in self.entries:
            notes.append(f"The rows include {self._lines(HIDDEN, 'hidden in the workbook')}.")
        return (*notes, *self.remarks)

    def _lines(self, reason: str, label: str) -> str:
        count, place = self.entries[reason]
        return f"{count:,} {label} (from {place})" if count > 1 else f"1 {label} ({place})"


def unsure(line: int, label: str, doubt: str) -> DataError:
    """For a line that may or may not be data."""
    mends = Mend({"skip": str(line)}, "to leave it out"), Mend({"keep": str(line)}, "if it is data")
    return DataError(f"Line {line} of {label} {doubt}.", Spot(label, line), mends)
