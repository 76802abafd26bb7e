"""What generated code must be given for a model's lags and means."""

from collections.abc import Iterator, Sequence

from lsqsym.model import Model, quoted, to_text
from lsqsym.model.borrowed import Lag, Mean
from lsqsym.model.columns import listed


def _names(model: Model) -> list[str]:
    return [*(lag.name for lag in model.lags), *(mean.name for mean in model.means)]


def meaning_of(lag: Lag) -> str:
    return f"{quoted(lag.name)} is the value of {quoted(lag.column)} {lag.distance}."


def what_to_give(model: Model, language: str | None) -> list[str]:
    """A sentence or two for each lag and each mean. A user's template has no known language."""
    means = [mean for mean in model.means if mean.name not in dict(model.values)]
    sentences = [*map(meaning_of, model.lags)]
    sentences += [
        f"{quoted(mean.name)} is the weighted mean of {to_text(mean.of)} over the fitted rows." for mean in means
    ]
    if sentences and language == "SQL":
        return [*sentences, *_as_columns(model.lags, means)]
    if model.lags:
        example = f"For one series with no gaps, give {_slices(model)}."
        rest = example if language == "Python" else "Leave out the rows that have none."
        sentences.append(f"A lag is an argument of its own. {rest}")
    if means:
        sentences.append("A mean is an argument of its own.")
    return sentences


def _slices(model: Model) -> str:
    longest = max(lag.steps for lag in model.lags)
    lags = [f"{lag.column}[{longest - lag.steps or ''}:-{lag.steps}]" for lag in model.lags]
    borrowed = _names(model)
    others = [f"{name}[{longest}:]" for name in model.variables if name not in borrowed]
    return f"{', '.join(lags)} beside {', '.join(others)}"


def _as_columns(lags: Sequence[Lag], means: Sequence[Mean]) -> Iterator[str]:
    """A query has no arguments."""
    yield f"The table must have a column for {listed([*(lag.name for lag in lags), *(mean.name for mean in means)])}."
    if lags:
        parts = "PARTITION BY … " if any(lag.within for lag in lags) else ""
        yield f"A view can make a lag with LAG(…) OVER ({parts}ORDER BY …)."
    if means:
        yield "A view can make a mean with AVG(…) OVER (…)."
