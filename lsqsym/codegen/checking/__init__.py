"""Runs generated code before it is written, and holds it to answers that share nothing with it.

`harness` drives every check. `linear`, `search`, `robust`, `grid` and `export` are the criteria, one for each kind.
"""
