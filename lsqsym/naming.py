"""How a name in a model is matched to a table's header, and how names are kept apart."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

USUAL_VARIABLES = "xyztXYZT"  # With no header to match, these letters end a joined name such as bx.


def matching(name: str, headers: Sequence[str]) -> list[int]:
    """Where the exact header stands, or else those that are equal up to letter case and spaces."""
    exact = [place for place, header in enumerate(headers) if header == name]
    wanted = folded(name)
    return exact or [place for place, header in enumerate(map(folded, headers)) if header == wanted]


def find_name(name: str, headers: Sequence[str]) -> str | None:
    """The first header that matches. Reading a column refuses a name that matches several."""
    return next((headers[place] for place in matching(name, headers)), None)


@lru_cache(maxsize=4096)  # A long model asks about each header for each of its names.
def folded(name: str) -> str:
    return "".join(normalize("NFKC", name).split()).casefold()


class Names:
    """Hands out names, each one once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last: dict[str, int] = {}

    def new(self, wanted: str) -> str:
        name, number = wanted, self._last.get(wanted, 1)
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        self._last[wanted] = number
        return name
