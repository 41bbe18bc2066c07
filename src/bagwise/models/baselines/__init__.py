"""The methods that the two papers measure against, and the usual baselines."""
