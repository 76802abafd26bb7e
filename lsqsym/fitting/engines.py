"""Chooses which generated code runs a fit."""

from types import ModuleType

from lsqsym.codegen import load
from lsqsym.model import Model


def module_for(model: Model, engine: str | None, rows: int) -> ModuleType:
    return load(model, engine or "numpy")
