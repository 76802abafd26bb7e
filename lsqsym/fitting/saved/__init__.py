"""The saved format: a fit as a small JSON file, and back."""
