"""Spells and runs SQL, for the target and for exports."""
