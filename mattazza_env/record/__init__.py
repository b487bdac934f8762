"""Match records: a plain-text format, and the objects that it is read into."""
