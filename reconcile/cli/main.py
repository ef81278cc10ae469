"""The `reconcile` command. Each subcommand imports its work only when it is called."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from reconcile.cli import calls, check, files, init, runs, simulations
from reconcile.errors import InputError, RunError, Stopped

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts sooner
    context_settings={"help_option_names": ["-h", "--help"]},
)

# In the order of the help page.
app.command("init")(init.init)
app.command("check")(check.check)
app.command("run")(runs.run)
app.command("slurm")(runs.slurm)
app.command("status")(runs.status)
app.command("orthologs")(calls.orthologs)
app.command("relations")(calls.relations)
app.command("expansions")(calls.expansions)
app.command("groups")(calls.groups)
app.command("single-copy")(calls.single_copy)
app.command("report")(files.report)
app.command("draw")(files.draw)
app.command("export")(files.export)
app.command("simulate")(simulations.simulate)
app.command("calibrate")(simulations.calibrate)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("reconcile"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Bayesian reconciliation of gene trees with a species tree, for whole genomes."""


def main() -> None:
    # Ranks are the parallelism: a pool of BLAS threads in each would fight over the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching numba's million objects for garbage is a fifth of the time to start and to exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # names come back as they were given, in any locale
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="reconcile")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Stopped as stop:
        print(f"Stopped early. {stop} Run the same command to continue.", file=sys.stderr)
        sys.exit(75)
    except (RunError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
