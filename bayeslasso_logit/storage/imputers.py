"""An imputer as plain values: bands of five patients or more, and equations."""

from typing import Any

import numpy as np

from ..design import OFFSET, Design
from ..imputation import Imputer
from ..imputation.equations import Equations
from ..imputation.support import Support
from .packing import pack, unpack


def encode(imputer: Imputer) -> dict[str, Any]:
    """The record for a file."""
    equations = imputer.equations
    return {
        "supports": {
            name: [pack(np.array([s.values, s.shares])), s.nominal, s.width]
            for name, s in equations.supports.items()
        },
        "reads": pack(equations.reads.astype(np.int32)),
        "coef": pack(equations.coef),
        "typical": imputer.typical,
    }


def decode(record: dict[str, Any], design: Design) -> Imputer:
    """The inverse of `encode`. Compiled code will index by it, so all is checked."""
    supports = {}
    for name, (table, nominal, width) in record["supports"].items():
        values, shares = np.asarray_chkfinite(unpack(table, 2, -1), float)
        most = values.size - 1 if nominal else min(values.size - 1, 1)
        if not (
            0 <= width <= most and shares.min() > 0 and np.isclose(shares.sum(), 1)
        ):
            raise ValueError(f"the imputer's values of {name!r} do not fit")
        supports[name] = Support(values, shares, bool(nominal), int(width))
    features = 1 + sum(support.width for support in supports.values())
    coef = np.asarray_chkfinite(unpack(record["coef"], features, -1), float)
    reads = unpack(record["reads"], len(supports), coef.shape[1] - 1).astype(np.intp)
    typical = {name: float(value) for name, value in record["typical"].items()}
    if reads.size and not -1 <= reads.min() <= reads.max() < features:
        raise ValueError("the imputer reads a feature that does not exist")
    tables = {name: support.values for name, support in supports.items()} | typical
    for name, values in tables.items():
        if name != OFFSET and name not in design.imputable:
            raise ValueError(f"the imputer has {name!r}, which the design has not")
        for value in np.atleast_1d(values).tolist() if name in design.nominal else ():
            design.level(name, value)
    return Imputer(Equations(supports, reads, coef), typical)
