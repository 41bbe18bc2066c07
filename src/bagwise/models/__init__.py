"""The estimators, one a file, over one base class."""
