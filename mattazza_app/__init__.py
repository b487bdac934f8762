"""The `mattazza` command."""
