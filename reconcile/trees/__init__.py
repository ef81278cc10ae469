"""Gene and species trees as arrays, Newick, and clade graphs."""
