"""The model file."""

from bagwise.storage.model_file import load_model, save_model

__all__ = ["load_model", "save_model"]
