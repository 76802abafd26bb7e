"""Generating code from the user's own template: `--template`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsqsym.api.code_options import NAME_THE_OUTPUT
from lsqsym.codegen import Generated
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.expansion import expanded

_NOT_RUN = "lsqsym cannot run a template's output. --with tests gives rows and answers to test it with."


def refuse_beside_template(model: Model, options: Mapping[str, Any]) -> None:
    for option, value in options.items():
        if value:
            raise LsqError(f"--{option} does not go with --template, which is given only a plain fit's statements.")
    if model.searched:
        name = model.searched[0]
        raise LsqError(f"The model is not linear in {name}, and a template cannot search. Give --const {name}.")
    if model.categories or model.is_restricted:
        raise LsqError("A template cannot take a category, a constraint or a ridge. Use --target numpy.")


def from_template(
    model: Model, template: Path, extras: Sequence[str], rows: dict[str, Any] | None, output: str | Path | None
) -> Generated:
    from lsqsym.codegen.templating.answers import reference_answers
    from lsqsym.codegen.templating.rendering import rendered

    if others := [name for name in extras if name != "tests"]:
        raise LsqError(f"With --template, --with takes only tests, not {others[0]}.")
    if rows is not None and not extras:
        raise LsqError("A template's output cannot be checked. Add --with tests, to get the answers for your rows.")
    if extras and output is None:
        raise LsqError(f"--with tests writes a file beside the output. {NAME_THE_OUTPUT}")
    model = expanded(model, {}, "A template") if model.has_categories_or_splines else model
    made = Generated(model, rendered(model, template), [], notes=[_NOT_RUN])
    if not extras or output is None:
        return made
    answers = Path(output).with_name(f"test_{Path(output).stem}.json")
    return replace(made, files={answers: reference_answers(model, rows)})
