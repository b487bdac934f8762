"""The parts of `mattazza replay`."""
