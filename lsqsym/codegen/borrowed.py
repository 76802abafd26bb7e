"""What generated code must be given for a model's lags and means."""

from lsqsym.model import Model, quoted, to_text
from lsqsym.model.borrowed import Lag
from lsqsym.model.columns import listed


def _names(model: Model) -> list[str]:
    return [*(lag.name for lag in model.lags), *(mean.name for mean in model.means)]


def meaning_of(lag: Lag) -> str:
    return f"{quoted(lag.name)} is the value of {quoted(lag.column)} {lag.distance}."


def what_to_pass(model: Model) -> list[str]:
    """A sentence or two for each lag and each mean."""
    sentences = [*map(meaning_of, model.lags)]
    if model.lags:
        longest = max(lag.steps for lag in model.lags)
        slices = [f"{lag.column}[{longest - lag.steps or ''}:-{lag.steps}]" for lag in model.lags]
        borrowed = _names(model)
        others = [f"{name}[{longest}:]" for name in model.variables if name not in borrowed]
        example = f"{', '.join(slices)} beside {', '.join(others)}"
        sentences.append(f"A lag is an argument of its own. For one series with no gaps, give {example}.")
    for mean in model.means:
        if mean.name not in dict(model.values):
            sentences.append(
                f"The argument {quoted(mean.name)} is the weighted mean of {to_text(mean.of)} over the fitted rows."
            )
    return sentences


def columns_to_make(model: Model) -> list[str]:
    """A query has no arguments, so its means are columns, as its lags are."""
    names = [name for name in _names(model) if name in model.variables]
    if not names:
        return []
    return [
        f"The table must have a column for {listed(names)}.",
        "A view can make a lag with LAG(…) OVER (ORDER BY …), and a mean with AVG(…) OVER (…).",
    ]
