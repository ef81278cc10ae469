#!/bin/bash
# One MPI job that requeues itself until the study is done:  sbatch slurm/mpi.sbatch STUDY.yaml
# `reconcile slurm STUDY.yaml` writes one like it, sized from the study.
#SBATCH --job-name=reconcile
#SBATCH --ntasks=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@180
#SBATCH --open-mode=append
#SBATCH --requeue

# pmi2 suits MPICH, the `mpich` extra included. For Open MPI, set SLURM_MPI_TYPE=pmix.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit reconcile run "$1"
status=$?
if [ $status = 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
