"""Spells, bundles and imports Python, for its targets and their extensions."""
