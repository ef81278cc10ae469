"""The likelihood of an alignment on a gene tree."""
