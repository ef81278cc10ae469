"""The compile cache, on a copy of `compiled.py` in a package of two tiny kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from reconcile import compiled, linking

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
    for module in (compiled, linking):
        shutil.copy(module.__file__, folder)
    for name, source in {"__init__": "", "callee": CALLEE.format(1), "caller": CALLER}.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def start(package, argument="1", use=USE, **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(package.parent / "cache"), **environment}
    command = [sys.executable, "-B", "-c", use.format(argument)]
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


def test_a_changed_caller_reuses_its_callee_which_is_never_assembled_alone(package):
    use = (
        "from reconcile.caller import inner, outer; "
        "print(outer(1), sum(inner.part.stats.cache_hits.values()), len(inner.signatures), inner(5))"
    )
    assert output(start(package, use=use)) == ["4", "0", "0", "6"]
    (package / "caller.py").write_text(CALLER.replace("2 *", "3 *"))
    assert output(start(package, use=use)) == ["6", "1", "0", "6"]


def test_a_callee_prints_and_raises_whether_compiled_or_loaded(package):
    (package / "callee.py").write_text(
        "from reconcile.compiled import kernel\n@kernel\ndef inner(x):\n"
        "    print('at', x)\n    if x > 1:\n        raise ValueError(x)\n    return x\n"
    )
    use = "from reconcile.caller import outer\ntry: outer(7)\nexcept ValueError as error: print(error)"
    for _ in ("compiled", "loaded"):
        assert output(start(package, use=use)) == ["at", "7", "7"]
    (package / "caller.py").write_text(CALLER.replace("2 *", "3 *"))
    assert output(start(package, use=use)) == ["at", "7", "7"]
