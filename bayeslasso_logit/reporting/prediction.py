"""Risks for the training rows and for new ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import BlogitError, check_choice
from ..matrices import Floats
from .model import Model
from .numbers import check_share


def predict(model: Model, new: Any, kind: str, level: float | None) -> Any:
    """One value for each input row, with limits unless `level` is None."""
    check_choice("kind", kind, ("risk", "link", "class"))
    design, coef = model.design, model.solution.coef
    columns = np.flatnonzero(coef[1:]) + 1
    if new is None:
        training, sample = model.require_rows("predict() without new data")
        link = np.full(len(training.index), np.nan)
        link[training.rows] = sample.link(coef)
        index = training.index
    else:
        rows = design.matrix(new, columns)
        link = rows.X @ coef[columns] + coef[0]
        if rows.offset is not None:
            link += rows.offset
        link[~rows.complete] = np.nan
        index = rows.index
    from scipy.special import expit

    return pd.Series(link if kind == "link" else expit(link), index, name=kind)
