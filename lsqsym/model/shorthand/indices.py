"""The rule for subscripts that count: the row's index, a category's, and a lag's."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsqsym.errors import LsqError
from lsqsym.model import syntax
from lsqsym.model.shorthand.draft import Draft, Equation, Use
from lsqsym.model.shorthand.marks import has_bar
from lsqsym.naming import find_name

_USUAL = re.compile("i?j?k?t?|n")  # In this order, so that the subscript of T_in is a word.
_SUBSCRIPT = re.compile(r"(\d*)([a-z]{1,3})([-+]\d{1,9})?,?(\d*)")
_MOST_CHOICES = 3  # Of columns that may hold a category.
_JOINED = re.compile(r"([a-zα-ω](?:_?\d+)?)([^\W\d_]_?\d*)")


class Subscript(NamedTuple):
    """That of x_{1,i,t-2} has the stem x_1, the letters it, and the shift -2."""

    stem: str
    letters: str
    shift: int

    @property
    def row(self) -> str:
        return self.letters[-1]


def read_indices(draft: Draft) -> None:
    for equation in draft.equations:
        found = [*_subscripts(draft, equation)]
        left = _index_of_rows(draft, equation, found)
        for use, subscript in found:
            if left and {*subscript.letters} <= {*left.letters}:
                _read(draft, use, subscript, left)
            elif subscript.shift:
                raise draft.error(use.span, f"{subscript.row} is not the index of the rows, so it has no lag.")
            elif _is_of_data(draft, subscript):
                _drop_index(draft, use, subscript)


def _subscripts(draft: Draft, equation: Equation) -> Iterator[tuple[Use, Subscript]]:
    for use in filter(draft.is_open, equation.uses):
        stem, _, tail = use.name.rpartition("_")
        parts = _SUBSCRIPT.fullmatch(re.sub(r"[()]|,(?!\d)", "", tail))
        if stem and parts and not has_bar(stem):
            before, letters, shift, after = parts.groups()
            yield use, Subscript(f"{stem}_{before}{after}".removesuffix("_"), letters, int(shift or 0))
        elif tail.startswith("("):
            raise draft.error(use.span, "A subscript is a name, an index, or a lag such as t-1.")


def _index_of_rows(draft: Draft, equation: Equation, found: list[tuple[Use, Subscript]]) -> Subscript | None:
    """The left side's subscript if that is an index. If it has none, a lag shows what the index is."""
    shifted = [subscript for _, subscript in found if subscript.shift]
    if found and draft.is_on_left(found[0][0]):
        left, *others = (subscript for _, subscript in found)
        is_shared = any({*each.letters} <= {*left.letters} for each in others)
        is_of_data = left.stem.lower() == "y" or draft.is_known(left.stem)
        is_usual = _USUAL.fullmatch(left.letters) and (is_shared or (is_of_data and not _is_used(draft, left.stem)))
        if is_usual or any(each.row == left.row for each in shifted):
            return left
    return shifted[0]._replace(shift=0) if shifted else None


def _is_used(draft: Draft, name: str) -> bool:
    """Whether it also stands with no index, as x does in (x - x_i)^2."""
    return any(use.name == name and not draft.text[: use.span[0]].endswith("mean(") for use in draft.uses)


def _is_of_data(draft: Draft, subscript: Subscript) -> bool:
    """Whether it is an index although the left side has none. In v = k_i*c, the i is part of a name."""
    is_of_column = subscript.letters in ("i", "t") and draft.known_spelling(subscript.stem)
    is_of_x = subscript.letters == "i" and re.search(r"[xX]_?\d*$", subscript.stem)
    return bool(is_of_column or is_of_x) and not _is_used(draft, subscript.stem)


def _read(draft: Draft, use: Use, subscript: Subscript, left: Subscript) -> None:
    start, end = use.span
    if slip := re.match(r"[-−]\d+\b(?!\.)", draft.text[end:]):
        lag, difference = f"{subscript.stem}_{{{subscript.letters}{slip[0]}}}", f"{use.name} - {slip[0][1:]}"
        raise draft.unclear(f"Is {use.name}{slip[0]} a lag?", (start, end + slip.end()), lag, difference)
    steps = left.shift - subscript.shift if subscript.row == left.row else 0
    if steps < 0:
        raise draft.error(use.span, "This lies in a later row than the left side. Put the latest value on the left.")
    if subscript.shift and subscript.row != left.row:
        raise draft.error(use.span, f"{subscript.row} is a category here, so it has no lag.")
    if left.shift and left.row in draft.names:
        raise draft.error(use.span, f"With {left.row} as a variable too, write the left side's index as {left.row}.")
    if steps:
        _write_lag(draft, use, subscript, left, steps)
    elif subscript.letters != left.letters and use.leads and not draft.known_spelling(subscript.stem):
        _write_category(draft, use, subscript)
    else:
        _drop_index(draft, use, subscript)


def _drop_index(draft: Draft, use: Use, subscript: Subscript) -> None:
    coefficient, variable = _with_coefficient(draft, use, subscript.stem)
    draft.indexed.append(variable)
    _write(draft, use, coefficient + variable)


def _write_lag(draft: Draft, use: Use, subscript: Subscript, left: Subscript, steps: int) -> None:
    coefficient, variable = _with_coefficient(draft, use, subscript.stem)
    if f"{variable}_{left.letters} is the residual" in draft.readings:
        mend = "For errors that are like their neighbours, leave it out, and give --errors ar1."
        raise draft.error(use.span, f"An earlier residual cannot be a term. {mend}")
    if draft.is_known(whole := f"{variable}_{left.letters}"):
        variable = whole
    draft.clock = left.row
    arguments = [variable, str(steps), *left.letters[:-1]]
    _write(draft, use, f"{coefficient}lag({', '.join(arguments)})")


def _write_category(draft: Draft, use: Use, subscript: Subscript) -> None:
    if len(subscript.letters) > 1:
        raise draft.error(use.span, "A coefficient goes by one category. Join the two in one column, and use that.")
    if draft.headers is not None and not draft.is_column(subscript.letters):
        raise _lacking_category(draft, use, subscript, draft.headers)
    draft.replace(
        use.span,
        f"{subscript.stem}*level_of({subscript.letters})",
        f"{use.name} is {subscript.stem}[{subscript.letters}]",
    )


def _lacking_category(draft: Draft, use: Use, subscript: Subscript, headers: Sequence[str]) -> LsqError:
    used = {find_name(name.partition("_")[0], headers) for name in draft.names}
    unused = [header for header in headers if header not in used]
    choices = [f"{subscript.stem}[{syntax.quoted(header)}]" for header in unused[:_MOST_CHOICES]]
    question = f"{use.name} is one coefficient for each level of {subscript.letters}, and the data has no such column."
    return draft.unclear(question, use.span, *choices)


def _with_coefficient(draft: Draft, use: Use, stem: str) -> tuple[str, str]:
    """An index marks a variable, so one that starts its term, as in bX_t, has a coefficient joined to it."""
    joined = _JOINED.fullmatch(stem)
    is_whole_term = use.leads and not use.is_inner and not any(syntax.name_tokens(each.node) for each in use.later)
    if not joined or not is_whole_term or draft.is_on_left(use) or draft.known_spelling(stem):
        return "", stem
    return f"{joined[1]}*", joined[2]


def _write(draft: Draft, use: Use, new: str) -> None:
    written = re.sub(r"\((.*)\)", r"{\1}", use.name)
    draft.replace(use.span, new, f"{written} is {new}")
