"""Read bags from files and data frames, one format a file."""
