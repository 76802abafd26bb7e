"""What `--with` can add to a Python module, and which models allow each."""

from collections.abc import Iterable

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Model

EXTRAS = ("accumulator", "batch", "exact", "series", "tests")


def chosen_extras(wanted: Iterable[str], model: Model, loss: str | None) -> tuple[str, ...]:
    wanted = tuple(wanted)
    for name in wanted:
        if name not in EXTRAS:
            raise LsqError(f"--with takes {', '.join(EXTRAS)}, not {name}.{suggestion(name, EXTRAS)}")
        if obstacle := _obstacle(name, model, loss):
            raise LsqError(f"{obstacle} Leave out --with {name}.")
    return tuple(name for name in EXTRAS if name in wanted)


def allowed_extras(model: Model, loss: str | None) -> tuple[str, ...]:
    """Every extra that adds to the module itself."""
    return tuple(name for name in EXTRAS if name != "tests" and not _obstacle(name, model, loss))


def _obstacle(extra: str, model: Model, loss: str | None) -> str | None:
    if extra in ("exact", "tests"):
        return None
    if loss:
        return "--loss goes back over the rows of one fit, again and again."
    if extra == "accumulator":
        return None
    if model.searched or model.is_restricted:
        return "A search, a constraint or a penalty is solved for one fit at a time."
    is_alone = model.response.is_Symbol and model.response.name not in model.inputs
    if extra == "series" and not is_alone:
        return "Many series need a left side that is a variable of its own, and a coefficient in every term."
    return None
