"""The instance-level models of the Superbags paper."""
