"""The probability of a gene tree, summed over reconciliations, and draws from that sum."""
