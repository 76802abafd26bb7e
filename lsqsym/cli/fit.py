def fit() -> None:
    """To come."""
