"""AutoMIL: an ensemble that weighs its members on the training bags."""
