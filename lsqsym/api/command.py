"""The command that generates some code, for that code to name."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lsqsym.codegen import Options
from lsqsym.codegen.comments import constraint_texts
from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError
from lsqsym.model import Constants, Model, as_model, quoted, to_text
from lsqsym.model.declarations import all_spellings, name_meant, words_in
from lsqsym.model.shorthand import names_in


def command_for(
    given: Model | str,
    constants: Constants | None,
    written: Model,
    model: Model,
    target: str,
    style: Options,
    search: Search | None,
    grid: Sequence[str],
) -> tuple[str, ...]:
    """The `given` model was read as `written`, and `model` has its levels and constraints too.

    Text is repeated as it was given, and a Model is written out.
    """
    if model.equations and not str(given).isprintable():  # The command has one line, so it needs semicolons.
        given = written
    declared = (constants or {}) if isinstance(given, str) else dict.fromkeys(model.unset_constants)
    declared = {name: value for name, value in declared.items() if name not in model.searched}
    own = names_in(given, (), all_spellings(declared)) if isinstance(given, str) else model.constants
    if not all(name_meant(name, own) for name in declared):  # The constraints are written in numbers, without theirs.
        declared = {name: dict(model.values).get(meant) for name in declared if (meant := name_meant(name, own))}
    wanted = zip(search.names, search.wanted, strict=True) if search else ()
    starts = {name: each for name, each in wanted if each is not None}
    coefficients, variables = _by_text(str(given), declared, [*starts])
    declared = {name: value for name, value in model.values if name in words_in(grid)} | declared
    options = {
        "target": [target] if target != "numpy" else [],
        "name": [style.name] if style.name else [],
        "precision": [style.precision] if style.precision != "double" else [],
        "table": [style.table] if style.table else [],
        "by": style.by,
        "weights": [style.weights] if style.weights else [],
        "with": [",".join(style.extras)] if style.extras else [],
        "coefficients": [",".join(written.coefficients)] if coefficients != written.coefficients else [],
        "variables": [",".join(model.variables)] if variables != model.variables else [],
        "const": [_setting(name, value) for name, value in declared.items()],
        "search": [*map(_setting, starts, starts.values())],
        "levels": [f"{quoted(name)}={','.join(map(_cell, labels))}" for name, labels in style.levels],
        "loss": [style.loss] if style.loss else [],
        "subject-to": constraint_texts(model),
        "grid": grid,
    }
    words = [word for option, values in options.items() for value in values for word in (f"--{option}", value)]
    if model.ridge:
        words.append("--ridge")
    if style.dbt:
        words.append("--dbt")
    arguments = [*words, "--", str(given)] if str(given).startswith("-") else [str(given), *words]
    return "lsqsym", "generate", *arguments


def _by_text(text: str, constants: Constants, searched: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The coefficients and the variables, where neither data nor an option settles the roles."""
    with suppress(LsqError):
        model = as_model(text, constants=constants, searched=searched)
        return model.coefficients, model.variables
    return (), ()


def _cell(label: str) -> str:
    """As CSV writes it."""
    return '"' + label.replace('"', '""') + '"' if {*label} & {*',"\r\n'} else label


def _setting(name: str, value: Any) -> str:
    parts = value if isinstance(value, tuple) else [value]
    texts = (to_text(part) if hasattr(part, "free_symbols") else str(part) for part in parts)
    return name if value is None else f"{name}={':'.join(texts)}"
