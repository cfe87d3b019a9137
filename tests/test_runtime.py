"""numba's cache may be damaged or unwritable, and waits are explained."""

import importlib.util
import sys
import time

import pytest
from numba.core import caching

from bayeslasso_logit import runtime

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


def test_compiling_says_why_it_waits_once(fresh, capsys):
    runtime._say_why.cache_clear()
    double = fresh()
    assert (double(1), double(1.5)) == (2, 3)
    assert capsys.readouterr().err.count("is compiling") == 1


def test_only_slow_work_shows_a_clock(capsys):
    with runtime.watched("Quick", delay=60):
        pass
    shown = ""
    with runtime.watched("Outer", delay=0), runtime.watched("Inner", delay=0):
        for _ in range(3000):
            if "Outer" in (shown := shown + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "Outer" in shown and "Quick" not in shown and "Inner" not in shown
