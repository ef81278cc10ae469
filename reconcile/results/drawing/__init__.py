"""A gene tree inside its species tree, as a picture."""
