"""Data flows down the list of packages, and each imports only from those above it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import reconcile

ROOT = Path(__file__).parent.parent
LEAVES = {"arrays", "compiled", "errors"}
ORDER = [
    *("trees", "inputs", "model", "sequences", "history", "family", "genome"),
    *("store", "run", "results", "workflows", "cli"),
]
NEVER = {("genome", "family"), ("results", "run")}


def imports(folder):
    """Each (file, dotted name) that a package imports, inside functions too."""
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path}: the compile cache follows only absolute imports"
                yield from ((path, [*node.module.split("."), alias.name]) for alias in node.names)


def test_every_package_has_its_place():
    assert {path.parent.name for path in ROOT.glob("reconcile/*/__init__.py")} == set(ORDER)


@pytest.mark.parametrize("package", ORDER)
def test_a_package_imports_only_from_above(package):
    allowed = LEAVES | {above for above in ORDER[: ORDER.index(package) + 1] if (package, above) not in NEVER}
    for path, name in imports(ROOT / "reconcile" / package):
        public = package == "cli" and name[-1] in reconcile.__all__
        assert name[0] != "reconcile" or name[1] in allowed or public, f"{path} imports {'.'.join(name)}"
        assert name[0] != "mpi" or package in ("run", "workflows"), f"{path} imports mpi"
        assert name[0] != "mpi4py", f"{path} goes around mpi/"


def test_mpi_knows_no_biology():
    assert not [path for path, name in imports(ROOT / "mpi") if name[0] == "reconcile"]


def test_help_and_the_launcher_load_nothing_heavy():
    code = "import sys, reconcile.cli.main, reconcile.workflows.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "mpi4py", "pydantic"} & set(loaded.split())
