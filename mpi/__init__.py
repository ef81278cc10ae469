"""A team of MPI ranks that knows no biology."""
