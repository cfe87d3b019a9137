"""Arrays as short JSON values that come back bit for bit."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any]) -> dict[str, Any]:
    """An array of numbers as a dictionary of plain values."""
    kind = array.dtype.newbyteorder("<").str
    data = base64.b64encode(array.astype(kind).tobytes()).decode("ascii")
    return {"type": kind, "shape": list(array.shape), "data": data}


def unpack(record: dict[str, Any], *shape: int) -> NDArray[Any]:
    """The inverse of `pack`, for an array that must have `shape` (−1 is any length)."""
    if record["type"] not in ("<f4", "<f8", "<i4"):
        raise ValueError(f"an array has the type {record['type']!r}")
    array = np.frombuffer(base64.b64decode(record["data"]), record["type"])
    return array.reshape(record["shape"]).reshape(shape).copy()
