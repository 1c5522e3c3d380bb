import errno
import importlib
import sys
from pathlib import Path

import numba
import pytest

from mesa_learners.jit.cache import cache_on_disk

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@pytest.fixture
def fresh(write, tmp_path, monkeypatch):
    """Return a function that gives `double` as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    write("doubling.py", "def double(x):\n    return 2 * x\n")
    sys.path.append(str(tmp_path))

    def compile_anew():
        cache_on_disk(function := numba.njit(importlib.import_module("doubling").double))
        return function

    return compile_anew


def hits(function):
    return sum(function.stats.cache_hits.values())


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:500], lambda old: old[:900] + b"?!" + old[902:]]
)
def test_a_damaged_file_is_compiled_again(fresh, damage):
    fresh()(1)
    (file,) = Path("cache").rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert ((second := fresh())(4), hits(second)) == (8, 0)
    assert ((third := fresh())(4), hits(third)) == (8, 1)


def test_a_full_disk_costs_only_the_cache(fresh, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert fresh()(4) == 8
    assert not list(Path("cache").rglob("*.*"))


def test_processes_that_race_cannot_swap_each_others_code(fresh):
    # Neither sees the other's file until both have written theirs.
    fresh()(1)
    (whole,) = Path("cache").rglob("*.nbc")
    whole.rename("aside")
    fresh()(0.5)
    Path("aside").replace(whole)
    assert ((later := fresh())(0.25), later(3), hits(later)) == (0.5, 6, 2)
