"""Spells and runs JavaScript, for the target and its exports."""
