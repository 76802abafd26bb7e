"""How a name in a model is matched to a table's header."""

from collections.abc import Sequence


def find_name(name: str, headers: Sequence[str]) -> str | None:
    """The exact header, or else the only one that is equal up to letter case and spaces."""
    if name in headers:
        return name
    matches = [header for header in headers if _folded(header) == _folded(name)]
    return matches[0] if len(matches) == 1 else None


def _folded(name: str) -> str:
    return "".join(name.split()).casefold()
