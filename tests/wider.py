"""Public data sets that may not be shipped; their tests skip when they are absent."""

import os
from pathlib import Path

import pytest

from benchmarks import public_data

FOLDER = Path(os.environ.get("BLOGIT_DATA", public_data.DEFAULT_FOLDER))


def frame(name):
    if not (FOLDER / f"{name}.csv.gz").exists():
        pytest.skip(f"{name} is not in {FOLDER}")
    return public_data.read(FOLDER, name)


def arrays(name):
    return public_data.arrays(frame(name))
