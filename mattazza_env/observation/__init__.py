"""Views as arrays, in two encodings. Checkpoints name `OBSERVATION_VERSION`, so its layout must never change."""
