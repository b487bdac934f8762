"""What a benchmark found: its runs, their statistics, their files and the published baseline."""
