"""The part of generated Python that is the same for every model.

The library imports it, and `bundle.py` copies what one model needs into that model's
file. So every top-level name here is unique, and of lsqsym it imports only LsqError,
which in a generated file is ValueError. docs/architecture.md has a map.
"""
