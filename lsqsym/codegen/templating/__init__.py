"""Code from a user's own Jinja template. docs/templates.md is its public interface."""
