"""Folds, scores and the inner search that chooses whatever is "auto"."""
