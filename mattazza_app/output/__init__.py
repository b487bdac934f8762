"""What every command prints with: the console, progress bars and tables."""
