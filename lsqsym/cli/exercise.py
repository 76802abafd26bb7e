def exercise() -> None:
    """To come."""
