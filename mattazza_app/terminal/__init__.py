"""The parts of `mattazza play`, `mattazza review` and `mattazza advise`."""
