"""Lets an object of any layer show itself typeset in a notebook, without importing the renderers."""

from functools import singledispatch
from importlib import import_module


@singledispatch
def notebook_html(subject: object) -> str | None:
    """A higher layer registers a function for each class. None tells Jupyter to fall back on repr()."""
    return None


class Typeset:
    def _repr_html_(self) -> str | None:
        import_module("lsqsym.api")  # It registers the functions, and a pickled object can arrive before it.
        return notebook_html(self)
