"""The command that generates some code, for that code to name."""

from collections.abc import Sequence
from typing import Any

from lsqsym.codegen import Options
from lsqsym.codegen.layout import constraint_text
from lsqsym.model import Constants, Model, to_text


def command_for(
    given: Model | str, constants: Constants | None, model: Model, target: str, style: Options, **more: Sequence[str]
) -> tuple[str, ...]:
    """Text is repeated as it was written, and a Model is written out. `more` holds each further option's values."""
    declared = (constants or {}) if isinstance(given, str) else dict.fromkeys(model.constants)
    options = {
        "target": [target] if target != "numpy" else [],
        "name": [style.name] if style.name else [],
        "precision": [style.precision] if style.precision != "double" else [],
        "with": [",".join(style.extras)] if style.extras else [],
        "const": [_constant(name, value) for name, value in declared.items() if name not in model.searched],
        "subject-to": [constraint_text(model, constraint) for constraint in model.constraints],
        **more,
    }
    words = [word for option, values in options.items() for value in values for word in (f"--{option}", value)]
    return "lsqsym", "generate", str(given), *words, *(["--ridge"] if model.ridge else [])


def _constant(name: str, value: Any) -> str:
    return name if value is None else f"{name}={to_text(value) if hasattr(value, 'free_symbols') else value}"


def search_text(name: str, wanted: float | tuple[float, float]) -> str:
    return f"{name}={':'.join(map(repr, wanted if isinstance(wanted, tuple) else [wanted]))}"
