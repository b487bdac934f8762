"""Tournaments: ratings from mixed tables, and a cross-table."""
