"""How well a model predicts: on its own rows, by resampling, and on new data."""

from .in_sample import apparent

__all__ = ["apparent"]
