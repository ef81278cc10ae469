"""Phases, convergence and progress of a run."""
