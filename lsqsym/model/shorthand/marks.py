"""Rules for a hat or a bar over a letter."""

import re
import unicodedata

from lsqsym.model.shorthand.draft import INDEX, Draft

_HAT = "\u0302"
_BAR = re.compile("[\u0304\u0305]")
_BAR_AS_WORD = re.compile(r"_?bar(?=_?\d*$)")


def _without(mark: str | re.Pattern[str], name: str) -> str:
    """Some letters, such as ŷ, are one character with their mark."""
    letters = unicodedata.normalize("NFD", name)
    return unicodedata.normalize("NFC", re.sub(mark, "", letters)) if re.match(mark, letters[1:]) else name


def has_bar(name: str) -> bool:
    return _without(_BAR, name) != name


def drop_hats(draft: Draft) -> None:
    for use in filter(draft.is_open, draft.uses):
        bare = _without(_HAT, use.name)
        if bare == use.name:
            continue
        if bare in draft.names:
            raise draft.unclear(
                f"A hat is dropped, so {use.name} would be the same as {bare}. If it is another name, say so.",
                use.span,
                f"{bare}_hat",
            )
        draft.replace(use.span, bare, f"{use.name} is {bare}")


def read_bars(draft: Draft) -> None:
    for use in filter(draft.is_open, draft.uses):
        if has_bar(use.name):
            name = _without(_BAR, use.name)
        elif (name := _BAR_AS_WORD.sub("", use.name)) == use.name or name not in draft.names:
            continue
        if re.search(f"_{INDEX}", name):
            raise draft.error(
                use.span,
                f"{use.name} has an index, so it is a mean within a group. Only the mean of all the rows is worked "
                "out. Put each group's mean in a column, and use that.",
            )
        draft.replace(use.span, f"mean({name})", f"{use.name} is mean({name})")
