"""The one exception that users see, help with wording it, and the warning about how a model was read."""

from collections.abc import Iterable
from difflib import get_close_matches


class LsqError(ValueError):
    """A mistake that a user can mend. The message names the cause."""


class ModelTextError(LsqError):
    """The message points at a character of a formula."""


class DependentTermsError(LsqError):
    """Exact algebra shows that the model's terms are dependent. In doubles, a FitError's status says so."""


class ReadingWarning(UserWarning):
    """Says how a model was read, where that was not letter for letter."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" with the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def offering(question: str, *models: str) -> LsqError:
    """An error that ends with whole models to paste."""
    if len(models) > 1:
        return LsqError("\n    ".join([f"{question} Write one of:", *models]))
    return LsqError(f"{question} Write: {models[0]}" if models else question)
