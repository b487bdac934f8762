"""One module for each command. Each imports what is slow to load inside its function, to keep `--help` quick."""
