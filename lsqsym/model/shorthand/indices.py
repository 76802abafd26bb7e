"""The rule for subscripts that count: the row's index, a category's, and a lag's."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsqsym.errors import offering
from lsqsym.model import syntax
from lsqsym.model.shorthand.draft import INDEX, Draft, Equation, Use
from lsqsym.model.shorthand.marks import has_bar
from lsqsym.naming import USUAL_VARIABLES, find_name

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
    categories: list[str] = []
    for equation in draft.equations:
        found = [*_subscripts(draft, equation)]
        left = _index_of_rows(draft, [(use, subscript) for use, subscript in found if draft.is_open(use)])
        for use, subscript in found:
            # A column such as x_t stays as it is, unless the left side lies in a later row.
            if not (draft.is_open(use) or (left and left.shift)):
                continue
            if left and {*subscript.letters} <= {*left.letters}:
                categories += _read(draft, use, subscript, left)
            elif subscript.shift:
                raise draft.error(use.span, f"{subscript.row} is not the index of the rows, so it has no lag.")
            elif _is_of_data(draft, use, subscript):
                _drop_index(draft, use, subscript)
    if categories and draft.headers is not None:
        draft.make_edits()
        _require_columns(draft, categories, draft.headers)


def _subscripts(draft: Draft, equation: Equation) -> Iterator[tuple[Use, Subscript]]:
    for use in equation.uses:
        if use.token.type == "QUOTED":
            continue
        stem, _, tail = use.name.rpartition("_")
        parts = _SUBSCRIPT.fullmatch(re.sub(r"[()]|,(?!\d)", "", tail))
        if stem and parts and not has_bar(stem):
            before, letters, shift, after = parts.groups()
            yield use, Subscript(f"{stem}_{before}{after}".removesuffix("_"), letters, int(shift or 0))
        elif tail.startswith("("):
            raise draft.error(use.span, "A subscript is a name, an index, or a lag such as t-1.")


def _index_of_rows(draft: Draft, found: list[tuple[Use, Subscript]]) -> Subscript | None:
    """The left side's subscript, if there is a sign that it counts rows. Otherwise that of a lag, if there is one."""
    shifted = [subscript for _, subscript in found if subscript.shift]
    if found and draft.is_on_left(found[0][0]):
        left = found[0][1]
        on_data = [subscript for use, subscript in found[1:] if not _is_coefficient(draft, use, subscript)]
        is_shared = any({*each.letters} <= {*left.letters} for each in on_data)
        is_measured = (left.stem.lower() == "y" or draft.is_known(left.stem)) and not _stands_bare(draft, left.stem)
        has_lag = any(each.row == left.row for each in shifted)
        if has_lag or (re.fullmatch(INDEX, left.letters) and (is_shared or is_measured)):
            return left
    return shifted[0]._replace(shift=0) if shifted else None


def _is_coefficient(draft: Draft, use: Use, subscript: Subscript) -> bool:
    """As mu_k is in F_k = mu_k*N. Its subscript is then part of its name."""
    is_data = draft.is_known(use.name) or draft.known_spelling(subscript.stem) or subscript.stem[0] in USUAL_VARIABLES
    return use.leads and use.multiplies_a_name and not (use.is_inner or is_data or subscript.shift)


def _stands_bare(draft: Draft, name: str) -> bool:
    """Whether it also stands with no index, as x does in (x - x_i)^2. In mean(x) or lag(x), it needs none."""
    return any(use.name == name and not draft.text[: use.span[0]].endswith(("mean(", "lag(")) for use in draft.uses)


def _is_of_data(draft: Draft, use: Use, subscript: Subscript) -> bool:
    """Whether it is an index although the left side lacks it. Beside x or x_f, the i of x_i is part of a name."""
    is_of_column = subscript.letters in ("i", "t") and draft.known_spelling(subscript.stem)
    is_of_x = subscript.letters == "i" and re.search(r"[xX]_?\d*$", subscript.stem)
    has_sibling = any(name != use.name and name.rpartition("_")[0] == subscript.stem for name in draft.names)
    return bool(is_of_column or is_of_x) and not has_sibling and not _stands_bare(draft, subscript.stem)


def _read(draft: Draft, use: Use, subscript: Subscript, left: Subscript) -> str:
    """Returns the indices that this name takes for categories."""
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
        return left.letters[:-1]
    if subscript.letters != left.letters and use.leads and not draft.known_spelling(subscript.stem):
        _write_category(draft, use, subscript)
        return subscript.letters
    if not _is_coefficient(draft, use, subscript):
        _drop_index(draft, use, subscript)
    return ""


def _drop_index(draft: Draft, use: Use, subscript: Subscript) -> None:
    coefficient, stem = _with_coefficient(draft, use, subscript.stem)
    variable = _column_for(draft, stem, subscript)
    draft.indexed.append(variable)
    _write(draft, use, coefficient + _spelled(variable))


def _write_lag(draft: Draft, use: Use, subscript: Subscript, left: Subscript, steps: int) -> None:
    coefficient, stem = _with_coefficient(draft, use, subscript.stem)
    if f"{stem}_{left.letters}" in draft.residuals:
        mend = "For errors that are like their neighbours, leave it out, and give --errors ar1."
        raise draft.error(use.span, f"An earlier residual cannot be a term. {mend}")
    draft.clock = left.row
    arguments = [_spelled(_column_for(draft, stem, left)), str(steps), *left.letters[:-1]]
    _write(draft, use, f"{coefficient}lag({', '.join(arguments)})")


def _column_for(draft: Draft, stem: str, index: Subscript) -> str:
    """A header may have the index too, as y_t does."""
    whole = f"{stem}_{index.letters}"
    return whole if draft.is_known(whole) else stem


def _spelled(name: str) -> str:
    """Without its index, the π_t of inflation would be the number."""
    return syntax.quoted(name) if name in ("pi", "π") else name


def _write_category(draft: Draft, use: Use, subscript: Subscript) -> None:
    if len(subscript.letters) > 1:
        raise draft.error(use.span, "A coefficient goes by one category. Join the two in one column, and use that.")
    indexed = f"{subscript.stem}[{subscript.letters}]"
    draft.replace(use.span, indexed, f"{use.name} is {indexed}")


def _require_columns(draft: Draft, categories: Sequence[str], headers: Sequence[str]) -> None:
    used = {find_name(name, headers) for name in draft.names}
    unused = [syntax.quoted(header) for header in headers if header not in used]
    for index in categories:
        if not draft.is_column(index):
            choices = (draft.renamed(index, header) for header in unused[:_MOST_CHOICES])
            raise offering(f"The index {index} stands for a category, and the data has no such column.", *choices)


def _with_coefficient(draft: Draft, use: Use, stem: str) -> tuple[str, str]:
    """An index marks a variable, so one that starts its term, as in bX_t, has a coefficient joined to it."""
    joined = _JOINED.fullmatch(stem)
    is_whole_term = use.leads and not use.is_inner and not use.multiplies_a_name
    if not joined or not is_whole_term or draft.is_on_left(use) or draft.known_spelling(stem):
        return "", stem
    return f"{joined[1]}*", joined[2]


def _write(draft: Draft, use: Use, new: str) -> None:
    written = re.sub(r"\((.*)\)", r"{\1}", use.name)
    draft.replace(use.span, new, f"{written} is {new}")
