"""The model file."""

from bagwise.storage.model_file import load_model, load_predictor, save_model

__all__ = ["load_model", "load_predictor", "save_model"]
