"""Rules that give each lag and each mean a name, so that the rest of the model is of one row."""

from collections.abc import Iterator

from lsqsym.model import limits, syntax
from lsqsym.model.borrowed import ALL_ROWS, Lag, name_of_mean
from lsqsym.model.expressions import parse_formula
from lsqsym.model.shorthand.draft import Draft, lone_name
from lsqsym.model.syntax import Node, node_children
from lsqsym.naming import Names


def name_lags(draft: Draft) -> None:
    names = Names([*draft.names, *(draft.headers or ())])
    found: dict[Lag, Lag] = {}
    for call in _calls_of("lag", draft.tree):
        lag = _lag_of(draft, call)
        if lag not in found:
            found[lag] = lag._replace(name=names.new(lag.name))
        draft.replace(syntax.span(call), syntax.quoted(found[lag].name))
    draft.lags = [*found.values()]


def _lag_of(draft: Draft, call: Node) -> Lag:
    """With its usual name, which may be taken."""
    _, lagged, *others = node_children(call)
    steps = draft.at(syntax.span(others[0])) if others else "1"
    names = [token and syntax.name_of(token) for token in map(lone_name, [lagged, *others[1:]])]
    if not (all(names) and steps.isdecimal() and len(steps) < 10 and 0 < int(steps) <= limits.LAG):
        raise draft.error(
            syntax.span(call),
            f"lag takes a column, a number of rows from 1 to {limits.LAG:,}, and perhaps a column of groups, as in "
            "lag(y, 1) or log(lag(y, 2, firm)).",
        )
    column, *within = map(str, names)
    lag = Lag(f"{column}_lag{int(steps)}", column, int(steps), clock=draft.clock)
    is_across = [lone_name(each) for each in others[1:]] == [ALL_ROWS]
    return lag._replace(across=True) if is_across else lag._replace(within=tuple(within))


def name_means(draft: Draft) -> None:
    names = Names([*draft.names, *(draft.headers or ())])
    found = {}
    for call in _calls_of("mean", draft.tree):
        _, averaged, *others = node_children(call)
        if others or not syntax.name_tokens(averaged):
            raise draft.error(syntax.span(call), "mean takes one formula of the variables, as in mean(x).")
        text = draft.at(syntax.span(averaged))
        formula = parse_formula(text)
        if formula not in found:
            found[formula] = names.new(name_of_mean(formula))
            draft.means[found[formula]] = text
        draft.replace(syntax.span(call), syntax.quoted(found[formula]))


def _calls_of(function: str, node: Node) -> Iterator[Node]:
    """The outermost, in the order of the text."""
    if syntax.is_rule(node, "call") and node_children(node)[0] == function:
        yield node
        return
    for child in node_children(node):
        yield from _calls_of(function, child)
