"""The lesson for the page's model, on its table if that has rows."""

from typing import Any, NamedTuple

from page_models import needs_no_table, posed, weight_of
from page_table import PageTable

import lsqsym
from lsqsym.api.lesson_spec import CURVED_ROUTES, LINEAR_ROUTES
from lsqsym.codegen.search import model_and_search
from lsqsym.lesson.document import Block, Document, Prose, Section
from lsqsym.tables import Table


class PageLesson(NamedTuple):
    document: Document
    routes: tuple[str, ...]  # Those that suit the model.
    is_linear: bool  # If not, any normal equations in it are those of a transformed fit, or of one step.


def lesson_for(model: str, table: PageTable, route: str, properties: bool) -> PageLesson:
    """A route that does not suit the model gives way to the usual one."""

    def explained(routes: tuple[str, ...], data: Table | None, **options: Any) -> Document:
        suited = route if route in routes else None
        return lsqsym.explain(model, data, route=suited, properties=properties, **options).document

    if needs_no_table(model, table.headers):
        return PageLesson(explained(LINEAR_ROUTES, None), LINEAR_ROUTES, is_linear=True)
    data = None if table.is_empty else table.opened()
    read = model_and_search(model, None, data.names if data else None)[0]
    is_linear = not (read.searched or read.sphere)
    routes = LINEAR_ROUTES if is_linear or read.sphere else CURVED_ROUTES
    options: dict[str, Any] = table.options_for(read) if data else {"weighted": bool(table.weighting)}
    # A lesson that is not linear takes error bars only as the weights that they give.
    if "sigma" in options and not is_linear and (weighting := posed(model, table).weighting):
        del options["sigma"]
        options["weights"] = weight_of(weighting)
    return PageLesson(explained(routes, data, **options), routes, is_linear)


def system_in(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """The normal equations with their totals put in, which open that step of the lesson."""
    for section in (block for block in blocks if isinstance(block, Section)):
        if str(section.title[0]).endswith("Solve the system"):
            return tuple(block for block in section.blocks if not isinstance(block, Prose))[:1]
        if found := system_in(section.blocks):
            return found
    return ()
