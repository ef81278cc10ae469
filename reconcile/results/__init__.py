"""Probabilities, calls, tables and exports, from stored results."""
