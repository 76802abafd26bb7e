"""The names of a table's columns, or else why its layout cannot be trusted."""

from lsqsym.tables.cells import is_comment, is_word, trimmed
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.layout import Layout
from lsqsym.tables.options import ReadOptions


class NoHeaderError(DataError):
    """An interface that cannot name columns words this in its own way."""

    width = 0  # Of the table.


def checked_names(layout: Layout, options: ReadOptions, label: str) -> list[str]:
    """One for each column. It is empty where the header has none."""
    names, width = layout.names, layout.shape.width
    _refuse_two_tables(layout, label)
    if not names and not width:
        raise DataError(f"There are no data in {label}.", Spot(label))
    if options.column_names:
        _check_given_names(layout, options, label)
    elif not names:
        raise _no_header(layout, options, label)
    elif len(layout.header) < width and all(layout.header):
        is_stranger = options.sought and not layout.matches and not options.header_line
        raise _no_header(layout, options, label) if is_stranger else _too_few_names(layout, label)
    return names + [""] * (max(width, len(layout.header)) - len(names))


def _refuse_two_tables(layout: Layout, label: str) -> None:
    if layout.rival:
        second = layout.rival
        cause = f"lines {layout.heading[0][0]} and {second} both hold the model's names"
    elif layout.data_above:
        second = layout.heading[0][0]
        cause = f"line {layout.data_above} holds data, above the header"
    else:
        return
    mends = (
        Mend({"header_line": str(second)}, "to read the second table"),
        Mend({"skip": f"{second}-"}, "to read the first"),
    )
    raise DataError(f"In {label}, {cause}.", Spot(label, layout.rival or layout.data_above), mends)


def _check_given_names(layout: Layout, options: ReadOptions, label: str) -> None:
    given, width = options.column_names, layout.shape.width
    if layout.sample and not width <= len(given) <= max(width, len(layout.header)):
        # Which of too many names to leave out, only the user knows.
        mends = [_naming(_padded(given, width), "if the last ones are not needed")] if len(given) < width else []
        raise DataError(f"There are {len(given)} names for the {width} columns of {label}.", Spot(label), mends)
    if options.new_points and layout.heading and not options.header_line and trimmed(layout.header) != given:
        line = layout.heading[0][0]
        mends = [Mend({"header_line": str(line)}, "if it is a header"), Mend({"keep": str(line)}, "if it is a point")]
        raise DataError(f"Line {line} of {label} has words where the points have numbers.", Spot(label, line), mends)


def _no_header(layout: Layout, options: ReadOptions, label: str) -> NoHeaderError:
    width = layout.shape.width
    first = layout.sample[0][0] if layout.sample else 1
    if 0 < len(options.sought) <= width:
        mends = [_naming(_padded([*options.sought], width), "if that is their order")]
    else:
        mends = [_naming([f"column{k + 1}" for k in range(width)], "or names of your own, in their order")]
    if line := _possible_header(layout):
        mends.append(Mend({"header_line": str(line)}, "if that line holds the names"))
    cause = f"No header that names each of the {width} columns was found above line {first} of {label}."
    error = NoHeaderError(cause, Spot(label, first), mends)
    error.width = width
    return error


def _possible_header(layout: Layout) -> int | None:
    """Names such as 400 or 2024 make a header look like data. It shows by a word where the next row has none."""
    if len(layout.sample) < 2 or layout.shape.width <= 2:  # A name and one number is a setting.
        return None
    (line, first), (_, second) = layout.sample[:2]
    is_wide_enough = len(trimmed(first)) >= layout.shape.width and not is_comment(first)
    has_own_word = any(is_word(upper) and not is_word(lower) for upper, lower in zip(first, second, strict=False))
    return line if is_wide_enough and has_own_word else None


def _too_few_names(layout: Layout, label: str) -> DataError:
    names, width = layout.names, layout.shape.width
    line = next(line for line, cells in (*layout.sample, *layout.heading) if len(trimmed(cells)) >= width)
    spare = _padded(names, width)[len(names) :]
    mends = (
        _naming([*spare, *names], "if the first are row names"),
        _naming([*names, *spare], "if the last have no name"),
    )
    cause = (
        f"The header of {label} has {len(names)} names, but line {line} has {width} cells. "
        "If a cell holds the separator, quote it."
    )
    return DataError(cause, Spot(label, line), mends)


def _padded(names: list[str], width: int) -> list[str]:
    return [*names, *(f"other{k + 1}" for k in range(width - len(names)))]


def _naming(names: list[str], purpose: str) -> Mend:
    return Mend({"columns": ",".join(name.replace(",", "") for name in names)}, purpose)
