"""The screens of `mattazza play`, `advise`, `review` and `replay`."""
