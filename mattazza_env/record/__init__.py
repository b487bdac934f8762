"""Match records. `syntax` reads lines, `parser` checks them through a `playback`, and `model` holds the result."""
