"""Bayesian reconciliation of gene trees with a species tree, for whole genomes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reconcile.errors import InputError as InputError
    from reconcile.errors import RunError as RunError
    from reconcile.errors import Stopped as Stopped
    from reconcile.results.family import Family as Family
    from reconcile.results.fdr import Calls as Calls
    from reconcile.results.tables import Table as Table
    from reconcile.workflows.calibrate import calibrate_results as calibrate_results
    from reconcile.workflows.check import checked_study as checked_study
    from reconcile.workflows.init import draft_study as draft_study
    from reconcile.workflows.results import Gene as Gene
    from reconcile.workflows.results import Results as Results
    from reconcile.workflows.run import run_study as run_study
    from reconcile.workflows.simulate import simulate_study as simulate_study
    from reconcile.workflows.slurm import write_jobs as write_jobs
    from reconcile.workflows.status import run_status as run_status

# Loaded on first use, so that `--help` and each rank import only what they need.
_HOMES = {
    "calibrate_results": "workflows.calibrate",
    "Calls": "results.fdr",
    "checked_study": "workflows.check",
    "draft_study": "workflows.init",
    "Family": "results.family",
    "Gene": "workflows.results",
    "InputError": "errors",
    "Results": "workflows.results",
    "RunError": "errors",
    "Stopped": "errors",
    "run_status": "workflows.status",
    "run_study": "workflows.run",
    "simulate_study": "workflows.simulate",
    "Table": "results.tables",
    "write_jobs": "workflows.slurm",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reconcile' has no attribute {name!r}")
    return getattr(import_module(f"reconcile.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
