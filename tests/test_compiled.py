"""The compile cache, on a copy of `compiled.py` in a package of two tiny kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from reconcile import compiled

CALLEE = "from reconcile.compiled import lean\n@lean\ndef inner(x):\n    return x + {}\n"
CALLER = (
    "from reconcile.callee import inner\nfrom reconcile.compiled import lean\n"
    "@lean\ndef outer(x):\n    return 2 * inner(x)\n"
)
USE = "from reconcile.caller import outer; print(outer({}), sum(outer.stats.cache_misses.values()))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "reconcile"
    folder.mkdir()
    shutil.copy(compiled.__file__, folder)
    for name, source in {"__init__": "", "callee": CALLEE.format(1), "caller": CALLER}.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def start(package, argument="1", **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(package.parent / "cache"), **environment}
    command = [sys.executable, "-B", "-c", USE.format(argument)]
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    return process.communicate()[0].split()


def test_one_of_many_compiles_and_a_changed_callee_or_cpu_compiles_again(package):
    stale = package.parent / "cache/reconcile/kernels/reconcile.gone-0"
    stale.mkdir(parents=True)
    os.utime(stale, (0, 0))
    together = [start(package, argument) for argument in ("1", "1", "1.5")]
    assert sorted(map(output, together)) == [["4", "0"], ["4", "1"], ["5.0", "1"]]
    assert not stale.exists()
    assert output(start(package, NUMBA_CPU_NAME="generic")) == ["4", "1"]
    (package / "callee.py").write_text(CALLEE.format(10))
    assert output(start(package)) == ["22", "1"]


def test_a_cache_that_cannot_be_written_is_no_error(package):
    (package.parent / "cache").write_text("a file, in which no folder can be made")
    assert output(start(package)) == ["4", "1"]
