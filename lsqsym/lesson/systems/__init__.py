"""Lessons on several equations: with rows of data, or as observation equations that need none."""
