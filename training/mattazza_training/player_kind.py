def load(spec: str) -> None:
    return None
