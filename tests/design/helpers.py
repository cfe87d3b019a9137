"""What the design's tests share."""

import json
import math
import re

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslasso_logit import dataset
from bayeslasso_logit.storage.designs import decode, encode

HEART = dataset("heart")
COMPLETE = HEART.dropna().reset_index(drop=True)
Y = [0, 0, 1, 0, 1, 0, 1, 1]


def base(**columns):
    """Eight rows whose unpenalised slope is 0.594."""
    return pd.DataFrame({"y": Y, "x": np.arange(1.0, 9)} | columns)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def every_column(design):
    return range(1, len(design.columns))


def replayed(design, new):
    return dense(design.matrix(new, every_column(design)).X)


def reloaded(design, functions=None):
    text = json.dumps(encode(design), allow_nan=False)
    return decode(json.loads(text), functions or {})


def by_hand(expression, patient):
    """Evaluate a printed expression with Python's own arithmetic."""
    code = re.sub(r"`([^`]*)`", lambda m: f"patient[{m[1]!r}]", expression)
    functions = {k: v for k, v in vars(math).items() if f"{k}(" in code or k == "nan"}
    return eval(code, patient | functions | {"patient": patient})
