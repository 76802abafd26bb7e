"""The one exception that users see, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class LsqError(ValueError):
    """A mistake that a user can mend. The message names the cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" with the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""
