"""A finished fit → one small function, in the language of any target that exports."""

from lsqsym.codegen.export.finished import FITTED, Clock, Finished, Undoing
from lsqsym.codegen.export.generate import export

__all__ = ["FITTED", "Clock", "Finished", "Undoing", "export"]
