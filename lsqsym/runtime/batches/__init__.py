"""Many fits at once, each with its own rows and gaps."""
