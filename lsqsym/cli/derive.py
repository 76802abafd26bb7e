def derive() -> None:
    """To come."""
