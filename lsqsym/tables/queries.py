"""How a user is asked whether some rows are summaries."""

import re
from collections.abc import Collection, Sequence

from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Source

MOST_LISTED = 500  # Of lines in one option.
_MOST_LABELS = 5  # In one condition.

Cells = Collection[tuple[int, str]]  # Each with its column.


def query(
    source: Source, options: ReadOptions, line: int, doubt: str, lines: Sequence[int], cells: Cells, *, are_all: bool
) -> DataError:
    """The doubt is about one line. The mends cover all the `lines` like it, and any more that have the same `cells`."""
    place = source.place(line)
    cause = f"{place[0].upper()}{place[1:]} {doubt}"
    listed = ",".join(map(str, lines))
    keeping_the_rest = Mend({"keep": f"{lines[0]}-"}, "if they are data")
    if are_all and len(lines) == 1:
        mends = [Mend({"skip": listed}, "to leave it out"), Mend({"keep": listed}, "if it is data")]
    elif are_all and len(lines) <= MOST_LISTED:
        mends = [Mend({"skip": listed}, "to leave them out"), Mend({"keep": listed}, "if they are data")]
    elif condition := _condition_against(source, cells, options):
        mends = [Mend({"where": condition}, "to leave them out"), keeping_the_rest]
    else:
        cause += " If they are summaries, take them out of the file."
        mends = [keeping_the_rest]
    return DataError(cause, Spot(source.label, line), mends)


def _condition_against(source: Source, labels: Cells, options: ReadOptions) -> str | None:
    """One that leaves out the rows with these texts in these columns, if it can be written and given."""
    if options.selection or not 0 < len(labels) <= _MOST_LABELS:
        return None
    tests = []
    for column, text in sorted(labels):
        name = source.names[column]
        if not name or source.names.count(name) > 1 or re.search("['`]", name + text):
            return None
        tests.append(f"{name} != '{text}'" if name.isidentifier() else f"`{name}` != '{text}'")
    return " and ".join(tests)
