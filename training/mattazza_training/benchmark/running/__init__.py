"""From a suite to finished jobs in a folder."""
