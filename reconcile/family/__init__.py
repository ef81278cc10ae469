"""One family's chain: the workers' side."""
