"""Leaps among the trees that a family has seen, over valleys that small moves seldom cross."""
