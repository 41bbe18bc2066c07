"""Bags, labels and splits from tables whose schema is settled, and the check for leaks."""
