"""scikit-learn transformers that take bags."""
