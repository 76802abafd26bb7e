"""Renders a user's template in Jinja's sandbox, and says where a mistake in it lies."""

import traceback
from pathlib import Path

from jinja2 import FunctionLoader, StrictUndefined, TemplateSyntaxError, UndefinedError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lsqsym.codegen.plan import as_written, plan_of
from lsqsym.codegen.templating.context import Step, context_of
from lsqsym.codegen.templating.languages import code
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.expansion import ordinary

MOST_TERMS = 20  # The solve is written out, in statements that grow as the cube of this.
_FRAME = "<template>"  # Jinja's name, in a traceback, for a template that was given as text.


def rendered(model: Model, path: Path) -> str:
    if len(model.terms) > MOST_TERMS:
        raise LsqError(f"A template takes up to {MOST_TERMS} coefficients, and this model has {len(model.terms)}.")
    text = _read(path)
    plan = plan_of(ordinary(model))  # A spline becomes branches, which every language has.
    context = context_of(as_written(plan))
    jinja = ImmutableSandboxedEnvironment(
        loader=FunctionLoader(_refuse_other_file),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters["code"] = code
    try:
        return jinja.from_string(text).render(context)
    except TemplateSyntaxError as error:
        raise LsqError(f"{path}, line {error.lineno}: {error.message}") from None
    except UndefinedError as error:
        known = f"The names are {', '.join(context)}. A statement has {' and '.join(Step._fields)}."
        raise LsqError(f"{_place(path, error)}: {error.message}. {known}") from None
    except Exception as error:  # A template is a program, and can fail in any way.
        raise LsqError(f"{_place(path, error)}: {error}") from None


def _refuse_other_file(name: str) -> None:
    raise LsqError(f"A template cannot include another file. Paste {name} into it.")


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise LsqError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LsqError(f"The template {path} is not UTF-8 text. Save it as UTF-8.") from None


def _place(path: Path, error: Exception) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FRAME]
    return f"{path}, line {lines[-1]}" if lines else str(path)
