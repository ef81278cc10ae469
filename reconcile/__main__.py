"""`python -m reconcile`, which is how ranks and jobs are started."""

from reconcile.cli.main import main

main()
