"""From a formula and a frame, or from plain arrays, to the matrix of a fit."""

from .records import Attrition, Design, Rows, Term, Training

__all__ = ["Attrition", "Design", "Rows", "Term", "Training"]
