"""Registering the environments by name, without importing them."""


def register() -> None:
    pass
