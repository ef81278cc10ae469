"""`python -m mpi` prints the `srun --mpi=` type that suits the MPI library which mpi4py loads."""

import mpi4py

mpi4py.rc.initialize = False

try:
    from mpi4py import MPI
except (ImportError, RuntimeError):
    raise SystemExit(
        "Error: no MPI library could be loaded. Load your cluster's MPI module, or `pip install mpich`."
    ) from None

print("pmix" if MPI.get_vendor()[0] == "Open MPI" else "pmi2")
