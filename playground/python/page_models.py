"""The page's model, read against its table or without it."""

from contextlib import suppress

from page_table import PageTable

from lsqsym import LsqError, Model
from lsqsym.codegen.search import model_and_search
from lsqsym.fitting import FitSpec, Problem, pose
from lsqsym.fitting.systems.weights import SystemWeighting
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import to_text
from lsqsym.model.matrix_form import matrix_form

ONLY_A_LESSON = "This stands for any linear model, so it has only a lesson. For more, write out a model's terms."


def needs_no_table(model: str, names: list[str]) -> bool:
    """Observation equations hold their own numbers, and Ax = b has none."""
    if form := matrix_form(model):
        return form.matrix not in names
    with suppress(LsqError):
        return model_and_search(model, None)[0].is_observations
    return False


def posed(model: str, table: PageTable) -> Problem:
    opened = table.opened()
    read = model_and_search(model, None, opened.names)[0]
    return pose(FitSpec.of(model, table.options_for(read)), opened)


def weight_of(weighting: Weighting) -> str:
    """A row's weight, as a formula of the columns. Several equations share it."""
    own = weighting.each[0] if isinstance(weighting, SystemWeighting) else weighting
    return f"1/{to_text(own.variance)}" if own.absolute and own.variance.is_Pow else to_text(own.weight)


def read_without_rows(model: str, names: list[str]) -> Model:
    """Code and exercises need no data, so the table's names settle the roles only if they suit the model."""
    with suppress(LsqError):
        return model_and_search(model, None, [*filter(None, names)] or None)[0]
    if matrix_form(model):
        raise LsqError(ONLY_A_LESSON)
    return model_and_search(model, None)[0]
