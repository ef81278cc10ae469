"""`python -m mpi` prints the `srun --mpi=` type that suits the MPI library which mpi4py loads."""

import mpi4py

mpi4py.rc.initialize = False

from mpi4py import MPI  # noqa: E402

print("pmix" if MPI.get_vendor()[0] == "Open MPI" else "pmi2")
