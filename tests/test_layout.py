"""Data flows down the list of packages, and each imports only from those above it."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import reconcile

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "reconcile"
LEAVES = {"arrays", "compiled", "errors", "linking"}
ORDER = [
    *("trees", "inputs", "model", "sequences", "history", "family", "genome"),
    *("store", "run", "results", "workflows", "cli"),
]
NEVER = {("genome", "family"), ("results", "run")}
FOLLOWED = "the compile cache follows only `from reconcile... import`"


def imports(part):
    """Each (file, dotted name) that a package or a module imports, inside functions too."""
    for path in sorted([*part.rglob("*.py"), *part.parent.glob(f"{part.name}.py")]):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names = [alias.name.split(".") for alias in node.names]
                assert all(name[0] != "reconcile" for name in names), f"{path}: {FOLLOWED}"
                yield from ((path, name) for name in names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path}: {FOLLOWED}"
                yield from ((path, [*node.module.split("."), alias.name]) for alias in node.names)


def test_everything_has_its_place():
    parts = {path.relative_to(SOURCE).parts[0].removesuffix(".py") for path in SOURCE.rglob("*.py")}
    assert parts - {"__init__", "__main__"} == LEAVES | set(ORDER)


def test_the_manual_gives_the_same_order():
    page = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)/`", page, re.MULTILINE) == ORDER


@pytest.mark.parametrize("package", ORDER)
def test_a_package_imports_only_from_above(package):
    allowed = LEAVES | {above for above in ORDER[: ORDER.index(package) + 1] if (package, above) not in NEVER}
    for path, name in imports(SOURCE / package):
        public = package == "cli" and name[-1] in reconcile.__all__
        assert name[0] != "reconcile" or name[1] in allowed or public, f"{path} imports {'.'.join(name)}"
        assert name[0] != "mpi" or package in ("run", "workflows"), f"{path} imports mpi"
        assert name[0] not in ("mpi4py", "tests", "benchmarks"), f"{path} imports {name[0]}"


@pytest.mark.parametrize("part", ["mpi", *(f"reconcile/{leaf}" for leaf in sorted(LEAVES))])
def test_mpi_and_the_leaves_know_no_biology(part):
    allowed = set() if part == "mpi" else LEAVES
    assert not [
        path for path, name in imports(ROOT / part) if name[0] == "reconcile" and name[1] not in allowed
    ]


def test_no_modules_import_each_other():
    """The compile cache's fingerprints and locks rely on it."""
    graph = TopologicalSorter()
    for path, name in (*imports(SOURCE), *imports(ROOT / "mpi")):
        graph.add(
            path, *(ROOT.joinpath(*module).with_suffix(".py") for module in (name, name[:-1]) if module)
        )
    graph.prepare()


def test_help_and_the_launcher_load_nothing_heavy():
    code = "import sys, reconcile.cli.main, reconcile.workflows.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "mpi4py", "pydantic"} & set(loaded.split())
