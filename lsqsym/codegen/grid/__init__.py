"""A model and a fixed grid → code in which each coefficient is a dot product."""

from lsqsym.codegen.grid.generate import generate_grid

__all__ = ["generate_grid"]
