"""Hints, advice and reviews, from any player."""
