"""Updates of the global parameters: the master's side."""
