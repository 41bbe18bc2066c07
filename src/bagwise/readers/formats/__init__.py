"""Bytes to tables and arrays, one format a module. Nothing here guesses what a column means."""
