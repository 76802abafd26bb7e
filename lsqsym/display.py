"""Lets an object of any layer show itself, without importing the renderers. A higher layer registers the functions."""

from collections.abc import Callable
from functools import singledispatch
from importlib import import_module
from typing import Any, Self


@singledispatch
def notebook_html(subject: object) -> str | None:
    """None tells Jupyter to fall back on repr()."""
    return None


@singledispatch
def summary(subject: object) -> str:
    return repr(subject)


@singledispatch
def plot(subject: object, axes: Any, log: str | None) -> Any:
    raise TypeError(f"A {type(subject).__name__} has no plot.")


def shown_by(function: Callable[..., Any], subject: object, *arguments: Any) -> Any:
    import_module("lsqsym.api")  # It registers the functions, and a pickled object can arrive before it.
    return function(subject, *arguments)


class Typeset:
    def _repr_html_(self) -> Any:
        return shown_by(notebook_html, self)


class Text(str):
    """Reads the same at a prompt as in print. A notebook shows its subject instead."""

    subject: Typeset | None

    def __new__(cls, text: str, subject: Typeset | None = None) -> Self:
        made = super().__new__(cls, text)
        made.subject = subject
        return made

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> Any:
        return self.subject and self.subject._repr_html_()
