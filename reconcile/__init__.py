"""Bayesian reconciliation of gene trees with a species tree, for whole genomes."""
