"""Views as numbers. Each version and each encoding has a module of its own."""
