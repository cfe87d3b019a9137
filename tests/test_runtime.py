"""numba's cache may be damaged or unwritable."""

import importlib.util
import sys

import pytest
from numba.core import caching

SOURCE = """
from bayeslasso_logit.runtime import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Imports the kernel anew, as another process would."""

    def imported():
        spec = importlib.util.spec_from_file_location(
            "doubling", tmp_path / "doubling.py"
        )
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.double

    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    (tmp_path / "doubling.py").write_text(SOURCE)
    return imported


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_rebuilt(fresh, tmp_path, suffix):
    fresh()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert fresh()(2) == 4
    assert (again := fresh())(3) == 6 and again.stats.cache_hits


def test_a_full_disk_costs_only_the_cache(fresh, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", full)
    assert fresh()(2) == 4
