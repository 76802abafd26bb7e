"""The search for parameters inside a model's terms, by variable projection: a loop around the linear fit."""
